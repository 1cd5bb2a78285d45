# From the repository's root:
#   docker build -f deploy/Dockerfile -t onset .
#   docker build -f deploy/Dockerfile -t onset:cuda --target cuda .

FROM python:3.12-slim-bookworm AS base
ENV PATH=/opt/onset/bin:$PATH

FROM base AS build
ENV PIP_NO_CACHE_DIR=1
WORKDIR /src
# For the native kernels. The final images have no compiler.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN python -m venv /opt/onset
COPY constraints.txt .

# torch comes first, so that a change to the source does not fetch it again.
FROM build AS build-cpu
COPY scripts/install_torch.sh .
RUN ./install_torch.sh /opt/onset
COPY . .
ARG EXTRAS
RUN pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

# The default build of torch brings its own CUDA libraries, and the host lends the driver.
FROM build AS build-cuda
RUN pip install -c constraints.txt torch
COPY . .
ARG EXTRAS
RUN pip install -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM base AS runtime
RUN useradd --uid 10001 --user-group onset && install -d -o onset -g onset /cache
ENV ONSET_HOST=0.0.0.0 \
    ONSET_CACHE_DIR=/cache/onset \
    HF_HOME=/cache/huggingface \
    HOME=/cache
VOLUME /cache
USER 10001:10001
EXPOSE 50051 8080
# The first start downloads and prepares a voice.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('ONSET_HTTP_PORT', 8080))); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["onset"]
CMD ["serve"]

FROM runtime AS cuda
ENV ONSET_DEVICE=cuda \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-cuda /opt/onset /opt/onset

# Last, so that it is the default.
FROM runtime AS cpu
COPY --from=build-cpu /opt/onset /opt/onset
