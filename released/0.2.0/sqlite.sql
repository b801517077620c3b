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
, token_epoch INTEGER NOT NULL DEFAULT 0, spared_token INTEGER, display_name BLOB, display_name_fixed INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE INDEX test_players ON players (id) WHERE is_test = 1;
CREATE TABLE identities (
    -- The kind, a colon and the subject.
    name          BLOB PRIMARY KEY,
    player        INTEGER NOT NULL,
    password_hash TEXT
, linked_at INTEGER, known_addresses TEXT NOT NULL DEFAULT '[]') STRICT, WITHOUT ROWID;
CREATE INDEX identities_by_player ON identities (player);
CREATE TABLE ratings (
    player      INTEGER NOT NULL,
    pool        TEXT NOT NULL,
    rating      REAL NOT NULL,
    uncertainty REAL NOT NULL,
    matches     INTEGER NOT NULL, progress TEXT,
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
, quic TEXT, region TEXT) STRICT;
CREATE TABLE lease (
    epoch      INTEGER NOT NULL,
    holder     INTEGER NOT NULL,
    address    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    -- The last position that was given out in the feed.
    feed_end   INTEGER NOT NULL
, feed_forgotten INTEGER NOT NULL DEFAULT 0) STRICT;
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
, scoresheet TEXT, details TEXT) STRICT;
CREATE INDEX results_by_age ON results (ended_at);
CREATE TABLE result_players (
    match_id      INTEGER NOT NULL,
    seat          INTEGER NOT NULL,
    -- 0 once the account is deleted.
    player        INTEGER NOT NULL,
    team          INTEGER NOT NULL,
    outcome       TEXT NOT NULL,
    rating_before REAL NOT NULL,
    rating_after  REAL NOT NULL, points_before INTEGER, points_after INTEGER,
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
, message BLOB) STRICT;
CREATE TABLE corrections (
    match_id   INTEGER NOT NULL,
    -- Voids count from 1, and any other correction is 0.
    number     INTEGER NOT NULL,
    made_at    INTEGER NOT NULL,
    cause      TEXT NOT NULL,
    ending     TEXT NOT NULL,
    ranks      TEXT NOT NULL,
    -- A JSON array with each seat's outcome, and its player's rating before and after.
    seats      TEXT NOT NULL,
    statistics BLOB NOT NULL,
    PRIMARY KEY (match_id, number)
) STRICT;
CREATE INDEX feed_by_match ON feed (match_id) WHERE kind = 'match';
CREATE TABLE set_aside (
    -- The table or the column that it was in, and the id of its row in hexadecimal.
    source   TEXT NOT NULL,
    name     TEXT NOT NULL,
    content  TEXT NOT NULL,
    added_at INTEGER NOT NULL,
    PRIMARY KEY (source, name)
) STRICT;
CREATE TABLE gateways (url TEXT PRIMARY KEY, region TEXT NOT NULL, reported_at INTEGER NOT NULL) STRICT;
CREATE TABLE rooms (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE match_logs (
    match_id   INTEGER NOT NULL,
    first_slot INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    -- Some slots, as an encoded `muster.v1.MatchLog`.
    content    BLOB NOT NULL,
    PRIMARY KEY (match_id, first_slot)
) STRICT;
CREATE INDEX match_logs_by_expiry ON match_logs (expires_at);
CREATE TABLE mode_models (mode TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE standings (
    player  INTEGER NOT NULL,
    pool    TEXT NOT NULL,
    season  INTEGER NOT NULL,
    points  INTEGER NOT NULL,
    matches INTEGER NOT NULL,
    wins    INTEGER NOT NULL,
    PRIMARY KEY (player, pool, season)
) STRICT, WITHOUT ROWID;
CREATE INDEX leaderboards ON standings (pool, season, points, player);
CREATE TABLE head_counts (
    pool    TEXT NOT NULL,
    season  INTEGER NOT NULL,
    points  INTEGER NOT NULL,
    players INTEGER NOT NULL,
    PRIMARY KEY (pool, season, points)
) STRICT, WITHOUT ROWID;
CREATE TABLE name_suffixes (
    -- This is folded UTF-8.
    suffix  BLOB NOT NULL,
    -- The name has this many bytes before it.
    skipped INTEGER NOT NULL,
    player  INTEGER NOT NULL,
    PRIMARY KEY (suffix, skipped, player)
) STRICT, WITHOUT ROWID;
CREATE TABLE trends (
    started_at INTEGER NOT NULL,
    mode       TEXT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (started_at, mode)
) STRICT;
CREATE TABLE rules_versions (
    version    INTEGER PRIMARY KEY,
    applied_at INTEGER,
    staff      TEXT NOT NULL,
    content    TEXT NOT NULL
) STRICT;
CREATE TABLE audit (
    made_at INTEGER NOT NULL,
    salt    INTEGER NOT NULL,
    staff   TEXT NOT NULL,
    action  TEXT NOT NULL,
    -- 0 once the account is deleted.
    player  INTEGER,
    -- This and the answer are UTF-8.
    details BLOB NOT NULL,
    outcome TEXT NOT NULL,
    answer  BLOB NOT NULL,
    calls   INTEGER NOT NULL,
    PRIMARY KEY (made_at, salt)
) STRICT;
CREATE INDEX audit_by_player ON audit (player, made_at, salt);
CREATE INDEX audit_by_staff ON audit (staff, made_at, salt);
CREATE TABLE totals (
    counted TEXT NOT NULL,
    writer  INTEGER NOT NULL,
    count   INTEGER NOT NULL,
    PRIMARY KEY (counted, writer)
) STRICT, WITHOUT ROWID;
INSERT INTO migrations VALUES (1, 1);
INSERT INTO migrations VALUES (2, 1);
INSERT INTO settings VALUES ('signing-keys', 1, '{"keys":[{"secret":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=","signs_from":0,"valid_until":1800007200000},{"secret":"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO settings VALUES ('join-keys', 1, '{"keys":[{"secret":"AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM=","signs_from":0,"valid_until":1800007200000},{"secret":"BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQ=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO settings VALUES ('controls', 1, '{"maintenance":{"message":"Back soon","retry_after_us":3600000000},"minimum_build":7,"capacities":{"game-1":12.345}}');
INSERT INTO settings VALUES ('staff', 1, '{"members":{"a":{"role":"admin","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]},"b":{"role":"support","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]},"c":{"role":"viewer","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]}}}');
INSERT INTO settings VALUES ('seasons', 1, '{"starts":[1800000000000]}');
INSERT INTO settings VALUES ('rules', 1, '[game_server.queue]
aging_basis = "mean-wait"
aging_limit = "20s"
discipline = "fifo"
idle_limit = "4m"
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

[ladder]
placement_matches = 3

[[ladder.tiers]]
from = 0
name = "Tin"

[[ladder.tiers]]
from = 1400
name = "Iron"

[modes.NAME]
backend_result_timeout = "45s"
dodge_penalty = "2m"
enabled = false
game = "arena"
late_events = "rollback"
loading_limit = "20s"
log_retention = "7d"
match_length = "4m"
max_input_delay = "80ms"
move_cost = "6ms"
placement = "gather"
ready_check_timeout = "15s"
rejoin_window = "2m"
rollback_window = "300ms"
rooms = false
slot = "40ms"
spectator_delay = "1m"
spectators = 20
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
max_party_spread = 500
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

[modes.NAME.matching.extra_round_trip]
limit = "20ms"
max = "120ms"
widen = "5ms"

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

[modes.hunt.dedicated.regions.eu.webhook]
url = "https://eu.studio.example/allocate"

[modes.hunt.matching]
balance = "level"
relax_by = "newest"

[[modes.hunt.matching.attributes]]
name = "hero"
type = "text"

[[modes.hunt.matching.attributes]]
backend_only = true
default = 1
name = "level"
type = "number"

[[modes.hunt.matching.attributes]]
name = "tags"
type = "list"

[[modes.hunt.matching.attributes]]
name = "likes"
type = "map"

[[modes.hunt.matching.rules]]
attribute = "level"
name = "a"
party = "greatest"
type = "spread"

[modes.hunt.matching.rules.max]
0s = 5
20s = 15

[[modes.hunt.matching.rules]]
attribute = "level"
max = 9
name = "b"
of = "teams"
type = "distance-from-mean"

[[modes.hunt.matching.rules]]
attribute = "level"
max = 3
name = "c"
type = "team-gap"

[[modes.hunt.matching.rules]]
max = 3
name = "d"
type = "size-gap"

[[modes.hunt.matching.rules]]
attribute = "hero"
min = 1
name = "e"
teams = ["monster"]
type = "count"
value = "beast"

[[modes.hunt.matching.rules]]
attribute = "tags"
min = 1
name = "f"
party = "union"
type = "overlap"

[[modes.hunt.matching.rules]]
among = "players"
attribute = "tags"
max = 0
name = "g"
type = "listed"

[[modes.hunt.matching.rules]]
attribute = "hero"
each_team = true
name = "h"
type = "same"

[[modes.hunt.matching.rules]]
attribute = "hero"
name = "i"
type = "distinct"

[[modes.hunt.matching.rules]]
attribute = "level"
is = ">="
name = "j"
of = "mean"
type = "compare"
value = 2

[[modes.hunt.matching.rules]]
from = "mean"
max_difference_ms = 30
max_ms = 80
name = "k"
type = "latency"

[[modes.hunt.matching.rules]]
attribute = "likes"
first = "nearest"
key = "highest"
name = "l"
type = "prefer"

[[modes.hunt.matching.rules]]
groups = [["h"], ["i"]]
name = "m"
type = "either"

[[modes.hunt.matching.teams]]
count = 2
max = 4
name = "hunters"

[modes.hunt.matching.teams.min]
0s = 4
30s = 3

[[modes.hunt.matching.teams]]
max = 1
name = "monster"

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
token_file = "secrets/fleet.token"
url = "https://agones.example"

[modes.other.dedicated.allocator.agones.labels]
tier = "fast"

[modes.other.matching]
wait_clock = "mean"
');
INSERT INTO players VALUES (-2, 1798788542424, X'626F62', 0, 0, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"server"}', 1800000000000, NULL, 0, NULL, X'5A6FC3AB', 1);
INSERT INTO players VALUES (7, 1798788542424, NULL, 0, 3, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"client"}', 0, NULL, 1, -1, NULL, 0);
INSERT INTO players VALUES (3239, 1798788542424, NULL, 1, 0, 0, NULL, NULL, 0, '{"until":1800000000000,"reason":"it''s rude"}', 0, NULL, NULL, 0);
INSERT INTO identities VALUES (X'67756573743A0700000000000000', 7, NULL, 1798788542424, '[]');
INSERT INTO identities VALUES (X'67756573743AA70C000000000000', 3239, NULL, 1798788542424, '[]');
INSERT INTO identities VALUES (X'70617373776F72643AC3A46E6E2073747261737365', 7, '$argon2id$not-a-hash', 1798788542424, '[]');
INSERT INTO identities VALUES (X'70726F76696465723A706F7274616C3A626F62', -2, NULL, 1798788542424, '[4294967295]');
INSERT INTO identities VALUES (X'73747564696F3A626F62', -2, NULL, 1798788542424, '[]');
INSERT INTO ratings VALUES (-2, 'ladder', 1516.25, 300.0, 1, '{"played_at":1800000000000,"standing":{"season":2,"points":1617,"matches":7,"wins":3,"is_placed":true},"evidence":{"by_wins":{"rating":1516.25,"uncertainty":300.0},"forms":[{"mode":"duel","role":"tank","matches":2.0,"margin":0.5,"level":1.5,"weight":{"slope":0.5,"habit":0.25}}]}}');
INSERT INTO ratings VALUES (7, 'default', 1516.25, 300.0, 1, '{"played_at":null,"standing":null}');
INSERT INTO servers VALUES ('game-1', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798788542424, NULL, NULL);
INSERT INTO servers VALUES ('game-2', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798788542424, '{"url":"https://game-2.example","certificate_hashes":[[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]]}', 'eu');
INSERT INTO lease VALUES (1, 1, 'http://matchmaker-1', 4952388542424, 23, 12);
INSERT INTO members VALUES (7, '{"session":{"player":"0000000000000007","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":[],"round_trips_us":{},"blocked":[],"properties":{},"attributes":{"hero":"beast","level":3.5,"pings":{"eu":1.5},"tags":["a"]}},"last_search":["0000000000000005","timed-out"],"is_away":true,"watching":"0000000000000050"}');
INSERT INTO members VALUES (3239, '{"session":{"player":"0000000000000ca7","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}},"last_search":["0000000000000005","timed-out"],"is_away":false}');
INSERT INTO parties VALUES (3, '{"id":"0000000000000003","members":["0000000000000ca7"],"invited":{"0000000000000007":1800000000000},"code":{"text":"ABCD2345","expires_at":1800000000000}}');
INSERT INTO tickets VALUES (90, '{"id":"000000000000005a","players":{"0000000000000ca7":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}}},"search":{"modes":["duel"],"maps":["valley"],"attributes":{"league":["gold"]},"properties":{"key":"ticket"},"max_window":200,"no_widening":true},"since":1800000000000,"backend":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}},"is_arranged":true}');
INSERT INTO running_matches VALUES (80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","display_name":"Zoë","tier":"Gold","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"replaces_bot":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"is_unrated":true,"first_host":1,"region":"eu","relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000,"spectator_delay":600,"keeps_log":true},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a","region":"eu"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"traits":{"0000000000000ca7":{"attributes":{"hero":"beast","level":3.5,"pings":{"eu":1.5},"tags":["a"]},"round_trips":{"game-1":{"secs":0,"nanos":35000000}},"name":"bob"}},"formed_at":1800000000000,"filled":{"1":1800000000000},"premade":true,"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"empty":[1,0],"offers_empty":true,"is_private":true,"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"stranded":[1],"codes":[{"text":"WXYZ2345","team":1}],"play_end":{"ending":"disputed","ranks":[1,1],"reports":{"1":[2,1]},"leavers":[0]},"chances":[600,400]}');
INSERT INTO receipts VALUES (4, '{"id":4,"tickets":[{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"cancelled","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"timed-out","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"party-changed","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"dodged","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"interrupted","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"expired","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"match-ended","played":"000000000000000a"}]}');
INSERT INTO receipts VALUES (5, '{"id":5,"tickets":[{"id":"000000000000000c","name":"t-2","fingerprint":1,"players":[["fffffffffffffffe",null]],"end":"ejected","played":null}]}');
INSERT INTO engagements VALUES (-2, 80);
INSERT INTO engagements VALUES (7, 80);
INSERT INTO engagements VALUES (3239, 90);
INSERT INTO results VALUES (10, 'duel', 'victory', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 10, NULL, '{"seats":[]}');
INSERT INTO results VALUES (20, 'duel', 'time-limit', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 20, NULL, '{"seats":[]}');
INSERT INTO results VALUES (30, 'duel', 'forfeit', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 30, NULL, '{"seats":[]}');
INSERT INTO results VALUES (40, 'duel', 'reported', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 40, NULL, '{"seats":[]}');
INSERT INTO results VALUES (50, 'duel', 'disputed', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 50, NULL, '{"seats":[]}');
INSERT INTO results VALUES (60, 'duel', 'abandoned', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 60, NULL, '{"seats":[]}');
INSERT INTO results VALUES (70, 'duel', 'aborted', '[1,2]', X'00FF', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 70, NULL, '{"seats":[]}');
INSERT INTO results VALUES (200, 'duel', 'time-limit', '[1,2]', X'00FF', '{"moved":3}', 200, '{"terms":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"team_sizes":[1,3],"loading_slots":10,"seats":[{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"stayed","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":{"left":4},"was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"no-show","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"absent","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true}],"reports":[[1,2]]}', '{"pool":"ladder","map":"valley","servers":["game-1"],"chances":[600,400],"reports":[[1,2]],"seats":[{"server":0,"role":"tank","party":1,"report":0},{}]}');
INSERT INTO results VALUES (210, 'duel', 'time-limit', '[1,2]', X'00FF', '{"moved":3}', 210, '{"terms":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"team_sizes":[1,3],"loading_slots":10,"seats":[{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"stayed","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":{"left":4},"was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"no-show","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"absent","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true}],"reports":[[1,2]]}', '{"pool":"ladder","map":"valley","servers":["game-1"],"chances":[600,400],"reports":[[1,2]],"seats":[{"server":0,"role":"tank","party":1,"report":0},{}]}');
INSERT INTO result_players VALUES (10, 0, 7, 0, 'win', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (10, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (20, 0, 7, 0, 'loss', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (20, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (30, 0, 7, 0, 'draw', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (30, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (40, 0, 7, 0, 'left', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (40, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (50, 0, 7, 0, 'absent', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (50, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (60, 0, 7, 0, 'void', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (60, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (70, 0, 7, 0, 'win', 1500.0, 1516.25, NULL, NULL);
INSERT INTO result_players VALUES (70, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (200, 0, 7, 0, 'win', 1500.0, 1516.25, 1500, 1617);
INSERT INTO result_players VALUES (200, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO result_players VALUES (210, 0, 7, 0, 'win', 1500.0, 1516.25, 1500, 1617);
INSERT INTO result_players VALUES (210, 1, -2, 1, 'left', 1500.0, 1484.0, NULL, NULL);
INSERT INTO feed VALUES (13, 1798788542424, 'match', 70, NULL, X'12046475656C21FFFFFFFFFFFFFFFF280232310A103030303030303030303030303030303722103030303030303030303030303030343731555555555571974042004A0032330A1066666666666666666666666666666665180122103030303030303030303030303030343831555555555571974042004A003A02000042005001');
INSERT INTO feed VALUES (14, 1798788542424, 'result', 70, NULL, NULL);
INSERT INTO feed VALUES (15, 1798788542424, 'match', 200, NULL, X'12046475656C21FFFFFFFFFFFFFFFF280232310A103030303030303030303030303030303722103030303030303030303030303030633931555555555571974042004A0032330A1066666666666666666666666666666665180122103030303030303030303030303030636131555555555571974042004A003A02000042005001');
INSERT INTO feed VALUES (16, 1798788542424, 'result', 200, NULL, NULL);
INSERT INTO feed VALUES (17, 1798788542424, 'correction 0', 200, NULL, NULL);
INSERT INTO feed VALUES (18, 1798788542424, 'correction 1', 200, NULL, NULL);
INSERT INTO feed VALUES (19, 1798788542424, 'match', 210, NULL, X'12046475656C21FFFFFFFFFFFFFFFF280232310A103030303030303030303030303030303722103030303030303030303030303030643331555555555571974042004A0032330A1066666666666666666666666666666665180122103030303030303030303030303030643431555555555571974042004A003A02000042005001');
INSERT INTO feed VALUES (20, 1798788542424, 'result', 210, NULL, NULL);
INSERT INTO feed VALUES (21, 1798788542424, 'correction 0', 210, NULL, NULL);
INSERT INTO feed VALUES (22, 1798788542424, 'correction 1', 210, NULL, NULL);
INSERT INTO feed VALUES (23, 1798788542424, 'match', 80, NULL, X'12046475656C1A0676616C6C657921FFFFFFFFFFFFFFFF2802327E0A10303030303030303030303030303030372210303030303030303030303030303035312A03742D313155555555557197403A0474616E6B421F0A0D0A036B65791206706C61796572120E0A036B657912076261636B656E644A1F0A0D0A036B657912067469636B6574120E0A036B657912076261636B656E645001580132790A106666666666666666666666666666666518012210303030303030303030303030303035323155555555557197403A0474616E6B421F0A0D0A036B65791206706C61796572120E0A036B657912076261636B656E644A1F0A0D0A036B657912067469636B6574120E0A036B657912076261636B656E6450013A020000421D0A0B0A036B657912046D6F6465120E0A036B657912076261636B656E644A103230332E302E3131332E373A373737375001');
INSERT INTO corrections VALUES (200, 0, 1800000000000, 'late-result', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', X'01FE');
INSERT INTO corrections VALUES (200, 1, 1800000000000, 'voided', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', X'01FE');
INSERT INTO corrections VALUES (210, 0, 1800000000000, 'dispute-settled', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', X'01FE');
INSERT INTO corrections VALUES (210, 1, 1800000000000, 'voided', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', X'01FE');
INSERT INTO gateways VALUES ('https://eu.example', 'eu', 1798788542424);
INSERT INTO rooms VALUES (4, '{"id":"0000000000000004","code":"ABCD2345","mode":"duel","is_listed":true,"map":"valley","properties":{"key":"room"},"attributes":{"league":["gold"]},"members":[{"player":"fffffffffffffffe","team":1,"is_ready":true}],"teams":[{"places":1,"bots":1},{"places":1,"bots":0}],"barred":["0000000000000007"],"filling_since":7,"playing":"0000000000000050"}');
INSERT INTO match_logs VALUES (200, 1, 4953600000000, X'006C6F67');
INSERT INTO mode_models VALUES ('duel', '{"roles":{"tank":{"latest":[[1.5],[2.5]],"gains":[0.75],"weight":{"slope":0.5,"habit":0.25}}},"party":{"points":12.5,"variance":1.5},"novice":{"points":-40.5,"variance":2.5},"calibration":[{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0}]}');
INSERT INTO standings VALUES (-2, 'ladder', 2, 1617, 7, 3);
INSERT INTO head_counts VALUES ('ladder', 2, 1617, 1);
INSERT INTO name_suffixes VALUES (X'2073747261737365', 4, 7);
INSERT INTO name_suffixes VALUES (X'61737365', 8, 7);
INSERT INTO name_suffixes VALUES (X'6E2073747261737365', 3, 7);
INSERT INTO name_suffixes VALUES (X'6E6E2073747261737365', 2, 7);
INSERT INTO name_suffixes VALUES (X'6FC3AB', 1, -2);
INSERT INTO name_suffixes VALUES (X'7261737365', 7, 7);
INSERT INTO name_suffixes VALUES (X'737365', 9, 7);
INSERT INTO name_suffixes VALUES (X'73747261737365', 5, 7);
INSERT INTO name_suffixes VALUES (X'747261737365', 6, 7);
INSERT INTO name_suffixes VALUES (X'7A6FC3AB', 0, -2);
INSERT INTO name_suffixes VALUES (X'C3A46E6E2073747261737365', 0, 7);
INSERT INTO trends VALUES (4953600000000, 'duel', '{"matches":1,"given_up":2,"dodges":3,"predicted":4,"team_gaps":5.5,"favourites_chances":0.5,"waits":{"6":7}}');
INSERT INTO rules_versions VALUES (1, 1800000000000, 'a', '# None.');
INSERT INTO audit VALUES (1800000000000, 1, 'b', 'BanPlayer', -2, X'726561736F6E3A2000', 'done', X'776879', 1);
INSERT INTO audit VALUES (1800000000000, 2, 'b', 'BanPlayer', -2, X'726561736F6E3A2000', 'failed', X'776879', 1);
INSERT INTO audit VALUES (1800000000000, 3, 'b', 'BanPlayer', -2, X'726561736F6E3A2000', 'unknown', X'776879', 1);
INSERT INTO totals VALUES ('players', 0, 3);
INSERT INTO totals VALUES ('results', 0, 9);
CREATE TRIGGER players_added AFTER INSERT ON players
BEGIN UPDATE totals SET count = count + 1 WHERE counted = 'players' AND writer = 0; END;
CREATE TRIGGER players_removed AFTER DELETE ON players
BEGIN UPDATE totals SET count = count - 1 WHERE counted = 'players' AND writer = 0; END;
CREATE TRIGGER results_added AFTER INSERT ON results
BEGIN UPDATE totals SET count = count + 1 WHERE counted = 'results' AND writer = 0; END;
CREATE TRIGGER results_removed AFTER DELETE ON results
BEGIN UPDATE totals SET count = count - 1 WHERE counted = 'results' AND writer = 0; END;
