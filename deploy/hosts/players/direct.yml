# The players' ports of a host that they reach by its own name: public, and in TLS.

x-tls: &tls
  environment:
    MUSTER_TLS__PLAYERS__CERTIFICATE_FILE: /etc/muster/certificate.pem
    MUSTER_TLS__PLAYERS__KEY_FILE: /etc/muster/key.pem

services:
  gateway: { <<: *tls, ports: ["${PLAYERS_ADDRESS:-0.0.0.0}:7400:7400"] }
  game:
    <<: *tls
    ports: ["${PLAYERS_ADDRESS:-0.0.0.0}:7411:7411", "${PLAYERS_ADDRESS:-0.0.0.0}:7411:7411/udp"]
