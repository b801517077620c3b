CREATE TABLE migrations (version INTEGER PRIMARY KEY, oldest_reader INTEGER NOT NULL) STRICT;
CREATE TABLE settings (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    -- TOML for the rules. The others are JSON, in which capacities are in whole shares.
    content TEXT NOT NULL
) STRICT;
CREATE TABLE players (
    id            INTEGER PRIMARY KEY,
    created_at    INTEGER NOT NULL,
    studio_id     BLOB,
    is_test       INTEGER NOT NULL DEFAULT 0,
    priority      INTEGER NOT NULL DEFAULT 0,
    -- The latest session, and the server that it was on.
    generation    INTEGER NOT NULL DEFAULT 0,
    server        TEXT,
    -- A JSON document: the run of that server, and when the wait for the seat began.
    tenure        TEXT,
    penalty_until INTEGER NOT NULL DEFAULT 0,
    -- A JSON document.
    ban           TEXT
) STRICT;
CREATE INDEX test_players ON players (id) WHERE is_test = 1;
CREATE TABLE identities (
    -- The kind, a colon and the subject.
    name          BLOB PRIMARY KEY,
    player        INTEGER NOT NULL,
    password_hash TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX identities_by_player ON identities (player);
CREATE TABLE ratings (
    player      INTEGER NOT NULL,
    pool        TEXT NOT NULL,
    rating      REAL NOT NULL,
    uncertainty REAL NOT NULL,
    matches     INTEGER NOT NULL,
    PRIMARY KEY (player, pool)
) STRICT, WITHOUT ROWID;
CREATE TABLE servers (
    name         TEXT PRIMARY KEY,
    incarnation  INTEGER NOT NULL,
    address      TEXT NOT NULL,
    public_url   TEXT NOT NULL,
    internal_url TEXT,
    load_version INTEGER NOT NULL,
    -- In thousandths of a share.
    capacity     INTEGER NOT NULL,
    used         INTEGER NOT NULL,
    waiting      INTEGER NOT NULL,
    reported_at  INTEGER NOT NULL
) STRICT;
CREATE TABLE lease (
    epoch      INTEGER NOT NULL,
    holder     INTEGER NOT NULL,
    address    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    -- The last position that was given out in the feed.
    feed_end   INTEGER NOT NULL
) STRICT;
CREATE TABLE members (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE parties (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE tickets (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE running_matches (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE receipts (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE engagements (
    player     INTEGER PRIMARY KEY,
    engaged_in INTEGER NOT NULL
) STRICT;
CREATE INDEX engagements_by_owner ON engagements (engaged_in);
CREATE TABLE results (
    match_id   INTEGER PRIMARY KEY,
    mode       TEXT NOT NULL,
    ending     TEXT NOT NULL,
    -- A JSON array with a rank for each team.
    ranks      TEXT NOT NULL,
    statistics BLOB NOT NULL,
    -- A JSON document.
    migration  TEXT NOT NULL,
    ended_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX results_by_age ON results (ended_at);
CREATE TABLE result_players (
    match_id      INTEGER NOT NULL,
    seat          INTEGER NOT NULL,
    -- 0 once the account is deleted.
    player        INTEGER NOT NULL,
    team          INTEGER NOT NULL,
    outcome       TEXT NOT NULL,
    rating_before REAL NOT NULL,
    rating_after  REAL NOT NULL,
    PRIMARY KEY (match_id, seat)
) STRICT, WITHOUT ROWID;
CREATE INDEX history ON result_players (player, match_id);
CREATE TABLE feed (
    position INTEGER PRIMARY KEY,
    added_at INTEGER NOT NULL,
    -- 'match' or 'result'.
    kind     TEXT NOT NULL,
    match_id INTEGER NOT NULL,
    -- The match, as a JSON document. A result is read from its own table.
    record   TEXT
) STRICT;
INSERT INTO migrations VALUES (1, 1);
INSERT INTO settings VALUES ('signing-keys', 1, '{"keys":[{"secret":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=","signs_from":0,"valid_until":1800007200000},{"secret":"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO settings VALUES ('join-keys', 1, '{"keys":[{"secret":"AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM=","signs_from":0,"valid_until":1800007200000},{"secret":"BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQ=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO settings VALUES ('controls', 1, '{"maintenance":{"message":"Back soon","retry_after_us":3600000000},"minimum_build":7,"capacities":{"game-1":12.345}}');
INSERT INTO settings VALUES ('rules', 1, '[game_server.queue]
aging_basis = "mean-wait"
aging_limit = "20s"
discipline = "fifo"
max_admissions_per_second = 200
max_queue_length = 9000
place_hold = "61s"
retry_after = "31s"
seat_hold = "11s"

[gateway]
assignment = "skill-band"
band_pool = "season-1"
default_demand = 0.5
min_demand = 0.25

[[gateway.servers]]
name = "low"
rating_max = 1500

[[gateway.servers]]
name = "high"
rating_min = 1500

[modes.NAME]
backend_result_timeout = "45s"
dodge_penalty = "2m"
enabled = false
game = "arena"
late_events = "rollback"
loading_limit = "20s"
match_length = "4m"
max_input_delay = "80ms"
move_cost = "6ms"
placement = "gather"
ready_check_timeout = "15s"
rejoin_window = "2m"
rollback_window = "300ms"
slot = "40ms"
sync = "realtime"
timed_interval = "500ms"

[modes.NAME.dedicated]
allocation_timeout = "20s"
lease = "2m"
request_timeout = "4s"
token_lifetime = "6m"

[modes.NAME.dedicated.allocator.webhook]
ca_file = "tls/studio.pem"
token_file = "secrets/webhook"
url = "https://studio.example/allocate"

[modes.NAME.matching]
backfill = true
equal = ["build"]
honour_blocks = true
maps = ["valley"]
max_party = 2
max_window = 300
model = "elo"
narrowest_window = 40
overlap = ["language"]
patience = "60s"
pool = "season-1"
premade_only_against_premade = true
rated = false
strategy = "two-stage"
team_size = 3
teams = 3
timeout = "5m"
wait_clock = "oldest"
widen = 5
window = 80

[modes.NAME.matching.roles]
damage = 2
tank = 1

[modes.NAME.matching.round_trip]
limit = "50ms"
max = "150ms"
widen = "4ms"

[modes.NAME.matching.short_handed]
after = "2m"
bots = true
min_players = 6

[modes.NAME.properties]
rules = "classic"

[modes.other]
placement = "mirror"
sync = "timed"

[modes.other.dedicated.allocator.agones]
ca_file = "tls/agones.pem"
certificate_file = "tls/client.pem"
fleet = "duels"
key_file = "tls/client.key"
namespace = "games"
port_name = "game"
url = "https://agones.example"

[modes.other.dedicated.allocator.agones.labels]
tier = "fast"

[modes.other.matching]
wait_clock = "mean"
');
INSERT INTO players VALUES (-2, 1798514494088, X'626F62', 0, 0, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"server"}', 1800000000000, NULL);
INSERT INTO players VALUES (7, 1798514494088, NULL, 0, 3, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"client"}', 0, NULL);
INSERT INTO players VALUES (3239, 1798514494088, NULL, 1, 0, 0, NULL, NULL, 0, '{"until":1800000000000,"reason":"it''s rude"}');
INSERT INTO identities VALUES (X'67756573743A0700000000000000', 7, NULL);
INSERT INTO identities VALUES (X'67756573743AA70C000000000000', 3239, NULL);
INSERT INTO identities VALUES (X'70617373776F72643AC3A46E6E2073747261737365', 7, '$argon2id$not-a-hash');
INSERT INTO identities VALUES (X'73747564696F3A626F62', -2, NULL);
INSERT INTO ratings VALUES (7, 'default', 1516.25, 300.0, 1);
INSERT INTO servers VALUES ('game-1', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798514494088);
INSERT INTO lease VALUES (1, 1, 'http://matchmaker-1', 4952114494088, 15);
INSERT INTO members VALUES (3239, '{"session":{"player":"0000000000000ca7","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}},"last_search":["0000000000000005","timed-out"]}');
INSERT INTO parties VALUES (3, '{"id":"0000000000000003","members":["0000000000000ca7"],"invited":{"0000000000000007":1800000000000},"code":{"text":"ABCD2345","expires_at":1800000000000}}');
INSERT INTO tickets VALUES (90, '{"id":"000000000000005a","players":{"0000000000000ca7":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}}},"search":{"modes":["duel"],"maps":["valley"],"attributes":{"league":["gold"]},"properties":{"key":"ticket"},"max_window":200,"no_widening":true},"since":1800000000000,"backend":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}}');
INSERT INTO running_matches VALUES (80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
INSERT INTO receipts VALUES (4, '{"id":4,"tickets":[{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"cancelled","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"timed-out","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"party-changed","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"dodged","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"interrupted","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"expired","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"match-ended","played":"000000000000000a"}]}');
INSERT INTO engagements VALUES (-2, 80);
INSERT INTO engagements VALUES (7, 80);
INSERT INTO engagements VALUES (3239, 90);
INSERT INTO results VALUES (10, 'duel', 'victory', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 10);
INSERT INTO results VALUES (20, 'duel', 'time-limit', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 20);
INSERT INTO results VALUES (30, 'duel', 'forfeit', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 30);
INSERT INTO results VALUES (40, 'duel', 'reported', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 40);
INSERT INTO results VALUES (50, 'duel', 'disputed', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 50);
INSERT INTO results VALUES (60, 'duel', 'abandoned', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 60);
INSERT INTO results VALUES (70, 'duel', 'aborted', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 70);
INSERT INTO result_players VALUES (10, 0, 7, 0, 'win', 1500.0, 1516.25);
INSERT INTO result_players VALUES (10, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (20, 0, 7, 0, 'loss', 1500.0, 1516.25);
INSERT INTO result_players VALUES (20, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (30, 0, 7, 0, 'draw', 1500.0, 1516.25);
INSERT INTO result_players VALUES (30, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (40, 0, 7, 0, 'left', 1500.0, 1516.25);
INSERT INTO result_players VALUES (40, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (50, 0, 7, 0, 'absent', 1500.0, 1516.25);
INSERT INTO result_players VALUES (50, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (60, 0, 7, 0, 'void', 1500.0, 1516.25);
INSERT INTO result_players VALUES (60, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO result_players VALUES (70, 0, 7, 0, 'win', 1500.0, 1516.25);
INSERT INTO result_players VALUES (70, 1, -2, 1, 'left', 1500.0, 1484.0);
INSERT INTO feed VALUES (13, 1798514494088, 'match', 70, '{"spec":{"id":"0000000000000046","mode":"duel","game":"arena","map":null,"seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000047","rating":1500.3333333333333,"role":null,"properties":{"client":{},"backend":{}},"ticket_properties":{"client":{},"backend":{}},"backfilled":false,"whereabouts":{"displaced":false,"bound_for":null,"gone":null}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000048","rating":1500.3333333333333,"role":null,"properties":{"client":{},"backend":{}},"ticket_properties":{"client":{},"backend":{}},"backfilled":false,"whereabouts":{"displaced":false,"bound_for":null,"gone":null}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{},"backend":{}},"relay":{"sync":"slotted","late_events":"discard","rollback_window_us":250000,"max_input_delay_us":100000,"timed_interval_us":1000000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false}],"founders":1},"revision":0},"vacancies":{"left":[],"open":[],"attributes":{},"blocked":[],"server":null},"backend_tickets":{},"hosting":null,"migration":{"delay_before_us":0,"delay_after_us":0,"moved":0,"longest_pause_us":0},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
INSERT INTO feed VALUES (14, 1798514494088, 'result', 70, NULL);
INSERT INTO feed VALUES (15, 1798514494088, 'match', 80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
