x-short-matches: &short-matches
  environment:
    MUSTER_MODES__PASSTHROUGH-5V5__MATCH_LENGTH: 8s

services:
  matchmaker-1: *short-matches
  matchmaker-2: *short-matches
  postgres:
    environment:
      # The release's compose file relies on the data folder of PostgreSQL 15's image.
      PGDATA: /var/lib/postgresql/data
