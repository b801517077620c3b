CREATE TABLE public.engagements (
    player bigint NOT NULL,
    engaged_in bigint NOT NULL
);
CREATE TABLE public.feed (
    "position" bigint NOT NULL,
    added_at bigint NOT NULL,
    kind text NOT NULL,
    match_id bigint NOT NULL,
    record text
);
CREATE TABLE public.identities (
    name bytea NOT NULL,
    player bigint NOT NULL,
    password_hash text
);
CREATE TABLE public.lease (
    epoch bigint NOT NULL,
    holder bigint NOT NULL,
    address text NOT NULL,
    expires_at bigint NOT NULL,
    feed_end bigint NOT NULL
);
CREATE TABLE public.members (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.migrations (
    version bigint NOT NULL,
    oldest_reader bigint NOT NULL
);
CREATE TABLE public.parties (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.players (
    id bigint NOT NULL,
    created_at bigint NOT NULL,
    studio_id bytea,
    is_test bigint DEFAULT 0 NOT NULL,
    priority bigint DEFAULT 0 NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    server text,
    tenure text,
    penalty_until bigint DEFAULT 0 NOT NULL,
    ban text
);
CREATE TABLE public.ratings (
    player bigint NOT NULL,
    pool text NOT NULL,
    rating double precision NOT NULL,
    uncertainty double precision NOT NULL,
    matches bigint NOT NULL
);
CREATE TABLE public.receipts (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.result_players (
    match_id bigint NOT NULL,
    seat bigint NOT NULL,
    player bigint NOT NULL,
    team bigint NOT NULL,
    outcome text NOT NULL,
    rating_before double precision NOT NULL,
    rating_after double precision NOT NULL
);
CREATE TABLE public.results (
    match_id bigint NOT NULL,
    mode text NOT NULL,
    ending text NOT NULL,
    ranks text NOT NULL,
    statistics bytea NOT NULL,
    migration text NOT NULL,
    ended_at bigint NOT NULL
);
CREATE TABLE public.running_matches (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.servers (
    name text NOT NULL,
    incarnation bigint NOT NULL,
    address text NOT NULL,
    public_url text NOT NULL,
    internal_url text,
    load_version bigint NOT NULL,
    capacity bigint NOT NULL,
    used bigint NOT NULL,
    waiting bigint NOT NULL,
    reported_at bigint NOT NULL
);
CREATE TABLE public.settings (
    name text NOT NULL,
    version bigint NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    record text NOT NULL
);
INSERT INTO public.engagements VALUES (7, 80);
INSERT INTO public.engagements VALUES (3239, 90);
INSERT INTO public.engagements VALUES (-2, 80);
INSERT INTO public.feed VALUES (13, 1798514494247, 'match', 70, '{"spec":{"id":"0000000000000046","mode":"duel","game":"arena","map":null,"seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000047","rating":1500.3333333333333,"role":null,"properties":{"client":{},"backend":{}},"ticket_properties":{"client":{},"backend":{}},"backfilled":false,"whereabouts":{"displaced":false,"bound_for":null,"gone":null}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000048","rating":1500.3333333333333,"role":null,"properties":{"client":{},"backend":{}},"ticket_properties":{"client":{},"backend":{}},"backfilled":false,"whereabouts":{"displaced":false,"bound_for":null,"gone":null}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{},"backend":{}},"relay":{"sync":"slotted","late_events":"discard","rollback_window_us":250000,"max_input_delay_us":100000,"timed_interval_us":1000000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false}],"founders":1},"revision":0},"vacancies":{"left":[],"open":[],"attributes":{},"blocked":[],"server":null},"backend_tickets":{},"hosting":null,"migration":{"delay_before_us":0,"delay_after_us":0,"moved":0,"longest_pause_us":0},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
INSERT INTO public.feed VALUES (14, 1798514494247, 'result', 70, NULL);
INSERT INTO public.feed VALUES (15, 1798514494247, 'match', 80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
INSERT INTO public.identities VALUES ('\x67756573743a0700000000000000', 7, NULL);
INSERT INTO public.identities VALUES ('\x70617373776f72643ac3a46e6e2073747261737365', 7, '$argon2id$not-a-hash');
INSERT INTO public.identities VALUES ('\x73747564696f3a626f62', -2, NULL);
INSERT INTO public.identities VALUES ('\x67756573743aa70c000000000000', 3239, NULL);
INSERT INTO public.lease VALUES (1, 1, 'http://matchmaker-1', 4952114494247, 15);
INSERT INTO public.members VALUES (3239, '{"session":{"player":"0000000000000ca7","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}},"last_search":["0000000000000005","timed-out"]}');
INSERT INTO public.migrations VALUES (1, 1);
INSERT INTO public.parties VALUES (3, '{"id":"0000000000000003","members":["0000000000000ca7"],"invited":{"0000000000000007":1800000000000},"code":{"text":"ABCD2345","expires_at":1800000000000}}');
INSERT INTO public.players VALUES (7, 1798514494247, NULL, 0, 3, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"client"}', 0, NULL);
INSERT INTO public.players VALUES (3239, 1798514494247, NULL, 1, 0, 0, NULL, NULL, 0, '{"until":1800000000000,"reason":"it''s rude"}');
INSERT INTO public.players VALUES (-2, 1798514494247, '\x626f62', 0, 0, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"server"}', 1800000000000, NULL);
INSERT INTO public.ratings VALUES (7, 'default', 1516.25, 300, 1);
INSERT INTO public.receipts VALUES (4, '{"id":4,"tickets":[{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"cancelled","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"timed-out","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"party-changed","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"dodged","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"interrupted","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"expired","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"match-ended","played":"000000000000000a"}]}');
INSERT INTO public.result_players VALUES (10, 0, 7, 0, 'win', 1500, 1516.25);
INSERT INTO public.result_players VALUES (10, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (20, 0, 7, 0, 'loss', 1500, 1516.25);
INSERT INTO public.result_players VALUES (20, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (30, 0, 7, 0, 'draw', 1500, 1516.25);
INSERT INTO public.result_players VALUES (30, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (40, 0, 7, 0, 'left', 1500, 1516.25);
INSERT INTO public.result_players VALUES (40, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (50, 0, 7, 0, 'absent', 1500, 1516.25);
INSERT INTO public.result_players VALUES (50, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (60, 0, 7, 0, 'void', 1500, 1516.25);
INSERT INTO public.result_players VALUES (60, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.result_players VALUES (70, 0, 7, 0, 'win', 1500, 1516.25);
INSERT INTO public.result_players VALUES (70, 1, -2, 1, 'left', 1500, 1484);
INSERT INTO public.results VALUES (10, 'duel', 'victory', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 10);
INSERT INTO public.results VALUES (20, 'duel', 'time-limit', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 20);
INSERT INTO public.results VALUES (30, 'duel', 'forfeit', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 30);
INSERT INTO public.results VALUES (40, 'duel', 'reported', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 40);
INSERT INTO public.results VALUES (50, 'duel', 'disputed', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 50);
INSERT INTO public.results VALUES (60, 'duel', 'abandoned', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 60);
INSERT INTO public.results VALUES (70, 'duel', 'aborted', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 70);
INSERT INTO public.running_matches VALUES (80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":null,"model":"weng-lin","rejoin_window_us":0,"backend_result_timeout_us":0}}');
INSERT INTO public.servers VALUES ('game-1', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798514494247);
INSERT INTO public.settings VALUES ('signing-keys', 1, '{"keys":[{"secret":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=","signs_from":0,"valid_until":1800007200000},{"secret":"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO public.settings VALUES ('join-keys', 1, '{"keys":[{"secret":"AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM=","signs_from":0,"valid_until":1800007200000},{"secret":"BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQ=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO public.settings VALUES ('controls', 1, '{"maintenance":{"message":"Back soon","retry_after_us":3600000000},"minimum_build":7,"capacities":{"game-1":12.345}}');
INSERT INTO public.settings VALUES ('rules', 1, '[game_server.queue]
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
INSERT INTO public.tickets VALUES (90, '{"id":"000000000000005a","players":{"0000000000000ca7":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}}},"search":{"modes":["duel"],"maps":["valley"],"attributes":{"league":["gold"]},"properties":{"key":"ticket"},"max_window":200,"no_widening":true},"since":1800000000000,"backend":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}}');
ALTER TABLE ONLY public.engagements
    ADD CONSTRAINT engagements_pkey PRIMARY KEY (player);
ALTER TABLE ONLY public.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.identities
    ADD CONSTRAINT identities_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.parties
    ADD CONSTRAINT parties_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.players
    ADD CONSTRAINT players_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ratings
    ADD CONSTRAINT ratings_pkey PRIMARY KEY (player, pool);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.result_players
    ADD CONSTRAINT result_players_pkey PRIMARY KEY (match_id, seat);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT results_pkey PRIMARY KEY (match_id);
ALTER TABLE ONLY public.running_matches
    ADD CONSTRAINT running_matches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.servers
    ADD CONSTRAINT servers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
CREATE INDEX engagements_by_owner ON public.engagements USING btree (engaged_in);
CREATE INDEX history ON public.result_players USING btree (player, match_id);
CREATE INDEX identities_by_player ON public.identities USING btree (player);
CREATE INDEX results_by_age ON public.results USING btree (ended_at);
CREATE INDEX test_players ON public.players USING btree (id) WHERE (is_test = 1);
