# On a GPU: docker compose -f deploy/compose.yaml -f deploy/compose.cuda.yaml up
services:
  speech:
    image: onset:cuda
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
