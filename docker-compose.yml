# A gateway, three game servers and a matchmaker. See docs/deployment.md.
#
#   docker compose up
#   docker compose exec gateway muster status
#   docker compose run --rm loadgen

x-program: &program
  build:
    context: .
    dockerfile: deploy/Dockerfile
    # Without a value in the environment, the Dockerfile's own base images are used.
    args: [BUILD_IMAGE, RUNTIME_IMAGE]
  cap_drop: [ALL]
  read_only: true

x-server: &server
  <<: *program
  restart: unless-stopped
  environment:
    MUSTER_CONFIG: /etc/muster.toml

x-checks: &checks
  interval: 2s
  timeout: 5s
  retries: 5
  start_period: 20s

x-after-gateway: &after-gateway
  gateway:
    condition: service_healthy

# A game server sees the cluster's token, but not the store with its signing key.
x-game-server: &game-server
  <<: *server
  depends_on: *after-gateway
  volumes:
    - ./deploy/muster.toml:/etc/muster.toml:ro
    - cluster-token:/var/lib/muster-cluster:ro
  healthcheck:
    <<: *checks
    test: [CMD, muster, health, "http://127.0.0.1:7411"]

services:
  gateway:
    <<: *server
    command: region-gateway --listen 0.0.0.0:7400 --cluster-listen 0.0.0.0:7401
    ports: ["7400:7400"]
    volumes:
      - ./deploy/muster.toml:/etc/muster.toml:ro
      - cluster-token:/var/lib/muster-cluster
      - data:/var/lib/muster
    healthcheck:
      <<: *checks
      test: [CMD, muster, health, "http://127.0.0.1:7400"]

  matchmaker:
    <<: *server
    command: >
      matchmaker --cluster-listen 0.0.0.0:7403 --cluster-url http://matchmaker:7403
    depends_on: *after-gateway
    volumes:
      - ./deploy/muster.toml:/etc/muster.toml:ro
      - cluster-token:/var/lib/muster-cluster:ro
      - data:/var/lib/muster
    healthcheck:
      <<: *checks
      test: [CMD, muster, health, "http://127.0.0.1:7403"]

  game-1:
    <<: *game-server
    command: >
      game-server --name game-1 --capacity ${CAPACITY:-1000}
      --listen 0.0.0.0:7411 --cluster-listen 0.0.0.0:7511
      --public-url http://${PUBLIC_HOST:-127.0.0.1}:7411
      --internal-url http://game-1:7411 --cluster-url http://game-1:7511
    ports: ["7411:7411"]

  game-2:
    <<: *game-server
    command: >
      game-server --name game-2 --capacity ${CAPACITY:-1000}
      --listen 0.0.0.0:7411 --cluster-listen 0.0.0.0:7511
      --public-url http://${PUBLIC_HOST:-127.0.0.1}:7412
      --internal-url http://game-2:7411 --cluster-url http://game-2:7511
    ports: ["7412:7411"]

  game-3:
    <<: *game-server
    command: >
      game-server --name game-3 --capacity ${CAPACITY:-1000}
      --listen 0.0.0.0:7411 --cluster-listen 0.0.0.0:7511
      --public-url http://${PUBLIC_HOST:-127.0.0.1}:7413
      --internal-url http://game-3:7411 --cluster-url http://game-3:7511
    ports: ["7413:7411"]

  loadgen:
    <<: *program
    profiles: [load]
    entrypoint: [loadgen, run, --gateway, "http://gateway:7400"]

volumes:
  cluster-token:
  data:
