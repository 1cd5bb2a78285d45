# One machine: docker compose -f deploy/compose.yaml up
name: onset

services:
  speech:
    image: onset
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    volumes:
      - voices:/cache
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s

volumes:
  voices:
