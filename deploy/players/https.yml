# The players' ports of docker-compose.yml with PUBLIC_SCHEME=https: on every address, in TLS.

x-tls: &tls
  environment:
    MUSTER_TLS__PLAYERS__CERTIFICATE_FILE: /etc/muster/certificate.pem
    MUSTER_TLS__PLAYERS__KEY_FILE: /etc/muster/key.pem
    # Muster does not read this one. Without the name, players would be sent to 127.0.0.1.
    PUBLIC_HOST: ${PUBLIC_HOST:?set it to the name in the certificate}

services:
  gateway-1: { <<: *tls, ports: ["7400:7400"] }
  gateway-2: { <<: *tls, ports: ["7405:7400"] }
  game-1: { <<: *tls, ports: ["7411:7411", "7411:7411/udp"] }
  game-2: { <<: *tls, ports: ["7412:7411", "7412:7411/udp"] }
  game-3: { <<: *tls, ports: ["7413:7411", "7413:7411/udp"] }
