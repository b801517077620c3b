# For test-compose: short matches, and the rest as users get it.
services:
  matchmaker:
    environment:
      MUSTER_MODES__ARENA-5V5__MATCH_LENGTH: 10s
