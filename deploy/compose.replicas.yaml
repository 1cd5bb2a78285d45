# Two replicas behind a gateway:
#   docker compose -f deploy/compose.yaml -f deploy/compose.replicas.yaml up
# With -f deploy/compose.cuda.yaml too, they share one GPU.
services:
  speech:
    ports: !reset []
    environment:
      # Replicas on one machine must divide its cores.
      ONSET_SLOTS: ${ONSET_SLOTS:-1}
    deploy:
      replicas: 2

  gateway:
    image: onset:gateway
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Compose's DNS answers this name with the address of every replica.
    command: [gateway, --config, /etc/onset/onset.toml, --backend, "speech:50051"]
    depends_on: [speech]
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:10200:10200
    volumes:
      - ./config:/etc/onset:ro
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s
