# Short matches and a fourth game server. The rest is as users get it.

x-short-matches: &short-matches
  environment:
    MUSTER_MODES__ARENA-5V5__MATCH_LENGTH: ${MATCH_LENGTH:-8s}
    # On a busy machine `auto` finds links slow, and moves players from where a test needs them.
    MUSTER_MODES__ARENA-5V5__PLACEMENT: mirror
    MUSTER_MODES__ARENA-1V1__MATCH_LENGTH: 3s

x-queue: &queue
  environment:
    MUSTER_GAME_SERVER__QUEUE__MAX_ADMISSIONS_PER_SECOND: ${ADMISSIONS_PER_SECOND:-1000}

services:
  matchmaker-1: *short-matches
  matchmaker-2: *short-matches
  game-1: *queue
  game-2: *queue
  game-3: *queue
  game-4:
    extends: { file: docker-compose.yml, service: game-3 }
    profiles: [added]
    command: >
      game-server --name game-4 --data-dir /var/lib/muster/game-4
      --cluster-url https://game-4:7511 --internal-url http://game-4:7411
      --public-url http://127.0.0.1:7414
    ports: !override ["127.0.0.1:7414:7411", "127.0.0.1:7414:7411/udp"]
