# One machine: docker compose -f deploy/compose.yaml up
name: onset

services:
  speech:
    image: onset
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --config, /etc/onset/onset.toml]
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
      - 127.0.0.1:10200:10200
    volumes:
      - voices:/cache
      # A folder: a mounted file would keep its old content when an editor replaces it.
      - ./config:/etc/onset:ro
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s

volumes:
  voices:
