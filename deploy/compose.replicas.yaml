# Two replicas behind a gateway:
#   docker compose -f deploy/compose.yaml -f deploy/compose.replicas.yaml up
services:
  speech:
    ports: !reset []
    environment:
      # Replicas on one machine must divide its cores.
      ONSET_SLOTS: ${ONSET_SLOTS:-1}
    deploy:
      replicas: 2

  gateway:
    image: onset
    pull_policy: never
    # Compose's DNS answers this name with the address of every replica.
    command: [gateway, --backend, "speech:50051"]
    depends_on: [speech]
    ports:
      - 127.0.0.1:8080:8080
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s
