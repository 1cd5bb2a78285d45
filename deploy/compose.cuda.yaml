# On a GPU: docker compose -f deploy/compose.yaml -f deploy/compose.cuda.yaml up
services:
  speech:
    image: onset:cuda
    build:
      target: cuda
      args:
        # 13 needs NVIDIA driver 580 and a Turing or newer card. For older ones, set CUDA=12.
        CUDA: ${CUDA:-13}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
