# For one cluster. Try a change with `promtool test rules alerts.test.yml`.
groups:
  - name: muster-outages
    rules:
      # Discovery by DNS forgets a stopped process, so these two count who is left.
      - alert: NoGateway
        expr: absent(muster_servers_listed)
        for: 1m
        labels: { severity: page }
        annotations: { summary: "No gateway answers, so nobody can log in." }
      - alert: GameServerLost
        expr: max(muster_servers_listed) < max(max_over_time(muster_servers_listed[30m]))
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Fewer game servers are listed than in the last half hour." }
      - alert: NoGameServer
        expr: max(muster_servers_listed) == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "No game server is listed, so nobody gets a seat." }
      - alert: NoMatchmakerLeads
        expr: absent(muster_leader == 1)
        for: 1m
        labels: { severity: page }
        annotations: { summary: "No matchmaker holds the lease, so no match forms." }
      - alert: StoreDown
        expr: muster_store_up == 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "The store does not answer {{ $labels.instance }}. Logins fail; matches go on." }
      - alert: ProcessStuck
        expr: up{job=~"muster.*"} == 0 or muster_silent_sources > 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: "{{ $labels.instance }} does not answer scrapes in full. Look at its CPU and log." }

  - name: muster-players
    rules:
      - alert: CallsFailing
        expr: |
          sum by (instance) (rate(muster_grpc_calls_total{method=~"muster.v1.*", code=~"Unavailable|Internal|Unknown"}[5m]))
            / sum by (instance) (rate(muster_grpc_calls_total{method=~"muster.v1.*"}[5m])) > 0.05
        for: 5m
        labels: { severity: page }
        annotations: { summary: "Over 5% of players' calls to {{ $labels.instance }} fail." }
      - alert: ConnectionsRefused
        expr: rate(muster_connections_refused_total[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} is at a limit on connections." }
      - alert: SharesNearlyGone
        expr: sum(muster_shares_used) / sum(muster_shares_capacity unless muster_draining == 1) > 0.9
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Over 90% of the shares are in use. Add a game server." }
      - alert: PlayersQueueing
        expr: muster_players_waiting > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.server }} has had a queue for ten minutes." }
      - alert: SlowMatchmaking
        expr: histogram_quantile(0.95, sum by (mode, le) (rate(muster_match_wait_seconds_bucket[10m]))) > 120
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "In {{ $labels.mode }}, over 5% of tickets wait more than two minutes." }

  - name: muster-matches
    rules:
      # A new process may abort matches before its first scrape, which `increase` cannot see. To a
      # Prometheus that is new itself, every process looks new.
      - alert: MatchesAborted
        expr: |
          sum(increase(muster_matches_aborted_total[10m])) > 0
            or sum(muster_matches_aborted_total unless last_over_time(muster_matches_aborted_total[1d] offset 10m)) > 0
              and on () muster_leader offset 10m
        labels: { severity: warning }
        annotations: { summary: "The cluster has lost matches. Look for a dead server or link." }
      - alert: MirrorsDisagree
        expr: increase(muster_state_mismatches_total[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "A state on {{ $labels.server }} differed from other mirrors'. The game may not be deterministic." }
      - alert: HighSyncDelay
        expr: muster_sync_delay_mean_seconds > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Matches on {{ $labels.server }} have a mean synchronization delay of over 250 ms." }
