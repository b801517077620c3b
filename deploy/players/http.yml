# The players' ports of docker-compose.yml. Without TLS, only this machine may reach them.

services:
  gateway-1: { ports: ["127.0.0.1:7400:7400"] }
  gateway-2: { ports: ["127.0.0.1:7405:7400"] }
  game-1: { ports: ["127.0.0.1:7411:7411", "127.0.0.1:7411:7411/udp"] }
  game-2: { ports: ["127.0.0.1:7412:7411", "127.0.0.1:7412:7411/udp"] }
  game-3: { ports: ["127.0.0.1:7413:7411", "127.0.0.1:7413:7411/udp"] }
