# From the repository's root:
#   docker build -f deploy/Dockerfile -t onset .
#   docker build -f deploy/Dockerfile -t onset:cuda --target cuda .

# 13 needs NVIDIA driver 580 and a Turing or newer card. For older ones, add --build-arg CUDA=12.
ARG CUDA=13

FROM python:3.12-slim-bookworm AS base
ENV PATH=/opt/onset/bin:$PATH

FROM base AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /src
# For the native kernels. The final images have no compiler.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN python -m venv /opt/onset
COPY constraints.txt scripts/install_torch.sh ./

# torch comes first, so that a change to the source does not fetch it again.
FROM build AS build-cpu
RUN ./install_torch.sh /opt/onset
COPY . .
ARG EXTRAS
RUN pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

# torch brings its own CUDA libraries, and the host lends the driver.
FROM build AS build-cuda-12
RUN ./install_torch.sh /opt/onset cu126
COPY . .
ARG EXTRAS
RUN pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM build AS build-cuda-13
RUN pip install -c constraints.txt torch
COPY . .
ARG EXTRAS
# Kokoro's text and prosody stages run on ONNX Runtime, whose GPU build is for CUDA 13 only. The two
# builds own the same files, and piper-tts requires the plain one, so it is replaced last.
RUN pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}" \
    && pip uninstall -y onnxruntime \
    && pip install --no-deps "onnxruntime-gpu==$(sed -n 's/^onnxruntime==//p' constraints.txt)"

FROM build-cuda-${CUDA} AS build-cuda

FROM base AS runtime
RUN useradd --uid 10001 --user-group onset && install -d -o onset -g onset /cache
ENV ONSET_HOST=0.0.0.0 \
    ONSET_CACHE_DIR=/cache/onset \
    HF_HOME=/cache/huggingface \
    HOME=/cache
COPY deploy/healthcheck.py /opt/healthcheck.py
VOLUME /cache
USER 10001:10001
EXPOSE 50051 8080 10200 8080/udp
# The first start downloads and prepares a voice.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["onset"]
CMD ["serve"]

FROM runtime AS cuda
ARG CUDA
# NVIDIA's runtime then refuses an older driver at once, where the container would restart for ever.
ENV ONSET_DEVICE=cuda \
    NVIDIA_REQUIRE_CUDA="cuda>=${CUDA}.0" \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-cuda /opt/onset /opt/onset

# Last, so that it is the default.
FROM runtime AS cpu
COPY --from=build-cpu /opt/onset /opt/onset
