CREATE FUNCTION public.count_changed_rows() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
    INSERT INTO totals
    SELECT TG_TABLE_NAME, pg_backend_pid(), count(*) * CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END
    FROM changed HAVING count(*) > 0
    ON CONFLICT (counted, writer) DO UPDATE SET count = totals.count + excluded.count;
    RETURN NULL;
END $$;
CREATE TABLE public.audit (
    made_at bigint NOT NULL,
    salt bigint NOT NULL,
    staff text NOT NULL,
    action text NOT NULL,
    player bigint,
    details bytea NOT NULL,
    outcome text NOT NULL,
    answer bytea NOT NULL,
    calls bigint NOT NULL
);
CREATE TABLE public.corrections (
    match_id bigint NOT NULL,
    number bigint NOT NULL,
    made_at bigint NOT NULL,
    cause text NOT NULL,
    ending text NOT NULL,
    ranks text NOT NULL,
    seats text NOT NULL,
    statistics bytea NOT NULL
);
CREATE TABLE public.engagements (
    player bigint NOT NULL,
    engaged_in bigint NOT NULL
);
CREATE TABLE public.feed (
    "position" bigint NOT NULL,
    added_at bigint NOT NULL,
    kind text NOT NULL,
    match_id bigint NOT NULL,
    record text,
    message bytea
);
CREATE TABLE public.gateways (
    url text NOT NULL,
    region text NOT NULL,
    reported_at bigint NOT NULL
);
CREATE TABLE public.head_counts (
    pool text NOT NULL,
    season bigint NOT NULL,
    points bigint NOT NULL,
    players bigint NOT NULL
)
WITH (fillfactor='40');
CREATE TABLE public.identities (
    name bytea NOT NULL,
    player bigint NOT NULL,
    password_hash text,
    linked_at bigint,
    known_addresses text DEFAULT '[]'::text NOT NULL
);
CREATE TABLE public.lease (
    epoch bigint NOT NULL,
    holder bigint NOT NULL,
    address text NOT NULL,
    expires_at bigint NOT NULL,
    feed_end bigint NOT NULL,
    feed_forgotten bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.match_logs (
    match_id bigint NOT NULL,
    first_slot bigint NOT NULL,
    expires_at bigint NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.members (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.migrations (
    version bigint NOT NULL,
    oldest_reader bigint NOT NULL
);
CREATE TABLE public.mode_models (
    mode text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.name_suffixes (
    suffix bytea NOT NULL,
    skipped bigint NOT NULL,
    player bigint NOT NULL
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
    ban text,
    token_epoch bigint DEFAULT 0 NOT NULL,
    spared_token bigint,
    display_name bytea,
    display_name_fixed bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.ratings (
    player bigint NOT NULL,
    pool text NOT NULL,
    rating double precision NOT NULL,
    uncertainty double precision NOT NULL,
    matches bigint NOT NULL,
    progress text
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
    rating_after double precision NOT NULL,
    points_before bigint,
    points_after bigint
);
CREATE TABLE public.results (
    match_id bigint NOT NULL,
    mode text NOT NULL,
    ending text NOT NULL,
    ranks text NOT NULL,
    statistics bytea NOT NULL,
    migration text NOT NULL,
    ended_at bigint NOT NULL,
    scoresheet text,
    details text
);
CREATE TABLE public.rooms (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.rules_versions (
    version bigint NOT NULL,
    applied_at bigint,
    staff text NOT NULL,
    content text NOT NULL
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
    reported_at bigint NOT NULL,
    quic text,
    region text
);
CREATE TABLE public.set_aside (
    source text NOT NULL,
    name text NOT NULL,
    content text NOT NULL,
    added_at bigint NOT NULL
);
CREATE TABLE public.settings (
    name text NOT NULL,
    version bigint NOT NULL,
    content text NOT NULL
);
CREATE TABLE public.standings (
    player bigint NOT NULL,
    pool text NOT NULL,
    season bigint NOT NULL,
    points bigint NOT NULL,
    matches bigint NOT NULL,
    wins bigint NOT NULL
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.totals (
    counted text NOT NULL,
    writer bigint NOT NULL,
    count bigint NOT NULL
);
CREATE TABLE public.trends (
    started_at bigint NOT NULL,
    mode text NOT NULL,
    record text NOT NULL
);
INSERT INTO public.audit VALUES (1800000000000, 1, 'b', 'BanPlayer', -2, '\x726561736f6e3a2000', 'done', '\x776879', 1);
INSERT INTO public.audit VALUES (1800000000000, 2, 'b', 'BanPlayer', -2, '\x726561736f6e3a2000', 'failed', '\x776879', 1);
INSERT INTO public.audit VALUES (1800000000000, 3, 'b', 'BanPlayer', -2, '\x726561736f6e3a2000', 'unknown', '\x776879', 1);
INSERT INTO public.corrections VALUES (200, 0, 1800000000000, 'late-result', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', '\x01fe');
INSERT INTO public.corrections VALUES (200, 1, 1800000000000, 'voided', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', '\x01fe');
INSERT INTO public.corrections VALUES (210, 0, 1800000000000, 'dispute-settled', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', '\x01fe');
INSERT INTO public.corrections VALUES (210, 1, 1800000000000, 'voided', 'reported', '[2,1]', '[["loss",1500.0,1483.75,[9,4]],["loss",1500.0,1483.75,[9,4]]]', '\x01fe');
INSERT INTO public.engagements VALUES (7, 80);
INSERT INTO public.engagements VALUES (-2, 80);
INSERT INTO public.engagements VALUES (3239, 90);
INSERT INTO public.feed VALUES (13, 1798788542601, 'match', 70, NULL, '\x12046475656c21ffffffffffffffff280232310a103030303030303030303030303030303722103030303030303030303030303030343731555555555571974042004a0032330a1066666666666666666666666666666665180122103030303030303030303030303030343831555555555571974042004a003a02000042005001');
INSERT INTO public.feed VALUES (14, 1798788542601, 'result', 70, NULL, NULL);
INSERT INTO public.feed VALUES (15, 1798788542601, 'match', 200, NULL, '\x12046475656c21ffffffffffffffff280232310a103030303030303030303030303030303722103030303030303030303030303030633931555555555571974042004a0032330a1066666666666666666666666666666665180122103030303030303030303030303030636131555555555571974042004a003a02000042005001');
INSERT INTO public.feed VALUES (16, 1798788542601, 'result', 200, NULL, NULL);
INSERT INTO public.feed VALUES (17, 1798788542601, 'correction 0', 200, NULL, NULL);
INSERT INTO public.feed VALUES (18, 1798788542601, 'correction 1', 200, NULL, NULL);
INSERT INTO public.feed VALUES (19, 1798788542601, 'match', 210, NULL, '\x12046475656c21ffffffffffffffff280232310a103030303030303030303030303030303722103030303030303030303030303030643331555555555571974042004a0032330a1066666666666666666666666666666665180122103030303030303030303030303030643431555555555571974042004a003a02000042005001');
INSERT INTO public.feed VALUES (20, 1798788542601, 'result', 210, NULL, NULL);
INSERT INTO public.feed VALUES (21, 1798788542601, 'correction 0', 210, NULL, NULL);
INSERT INTO public.feed VALUES (22, 1798788542601, 'correction 1', 210, NULL, NULL);
INSERT INTO public.feed VALUES (23, 1798788542601, 'match', 80, NULL, '\x12046475656c1a0676616c6c657921ffffffffffffffff2802327e0a10303030303030303030303030303030372210303030303030303030303030303035312a03742d313155555555557197403a0474616e6b421f0a0d0a036b65791206706c61796572120e0a036b657912076261636b656e644a1f0a0d0a036b657912067469636b6574120e0a036b657912076261636b656e645001580132790a106666666666666666666666666666666518012210303030303030303030303030303035323155555555557197403a0474616e6b421f0a0d0a036b65791206706c61796572120e0a036b657912076261636b656e644a1f0a0d0a036b657912067469636b6574120e0a036b657912076261636b656e6450013a020000421d0a0b0a036b657912046d6f6465120e0a036b657912076261636b656e644a103230332e302e3131332e373a373737375001');
INSERT INTO public.gateways VALUES ('https://eu.example', 'eu', 1798788542601);
INSERT INTO public.head_counts VALUES ('ladder', 2, 1617, 1);
INSERT INTO public.identities VALUES ('\x67756573743a0700000000000000', 7, NULL, 1798788542601, '[]');
INSERT INTO public.identities VALUES ('\x70617373776f72643ac3a46e6e2073747261737365', 7, '$argon2id$not-a-hash', 1798788542601, '[]');
INSERT INTO public.identities VALUES ('\x73747564696f3a626f62', -2, NULL, 1798788542601, '[]');
INSERT INTO public.identities VALUES ('\x67756573743aa70c000000000000', 3239, NULL, 1798788542601, '[]');
INSERT INTO public.identities VALUES ('\x70726f76696465723a706f7274616c3a626f62', -2, NULL, 1798788542601, '[4294967295]');
INSERT INTO public.lease VALUES (1, 1, 'http://matchmaker-1', 4952388542601, 23, 12);
INSERT INTO public.match_logs VALUES (200, 1, 4953600000000, '\x006c6f67');
INSERT INTO public.members VALUES (3239, '{"session":{"player":"0000000000000ca7","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}},"last_search":["0000000000000005","timed-out"],"is_away":false}');
INSERT INTO public.members VALUES (7, '{"session":{"player":"0000000000000007","generation":1},"server":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a"},"options":{"roles":[],"round_trips_us":{},"blocked":[],"properties":{},"attributes":{"hero":"beast","level":3.5,"pings":{"eu":1.5},"tags":["a"]}},"last_search":["0000000000000005","timed-out"],"is_away":true,"watching":"0000000000000050"}');
INSERT INTO public.migrations VALUES (1, 1);
INSERT INTO public.migrations VALUES (2, 1);
INSERT INTO public.mode_models VALUES ('duel', '{"roles":{"tank":{"latest":[[1.5],[2.5]],"gains":[0.75],"weight":{"slope":0.5,"habit":0.25}}},"party":{"points":12.5,"variance":1.5},"novice":{"points":-40.5,"variance":2.5},"calibration":[{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0},{"matches":4.0,"predicted":2.5,"won":3.0}]}');
INSERT INTO public.name_suffixes VALUES ('\x2073747261737365', 4, 7);
INSERT INTO public.name_suffixes VALUES ('\x61737365', 8, 7);
INSERT INTO public.name_suffixes VALUES ('\x6e2073747261737365', 3, 7);
INSERT INTO public.name_suffixes VALUES ('\x6e6e2073747261737365', 2, 7);
INSERT INTO public.name_suffixes VALUES ('\x7261737365', 7, 7);
INSERT INTO public.name_suffixes VALUES ('\x737365', 9, 7);
INSERT INTO public.name_suffixes VALUES ('\x73747261737365', 5, 7);
INSERT INTO public.name_suffixes VALUES ('\x747261737365', 6, 7);
INSERT INTO public.name_suffixes VALUES ('\xc3a46e6e2073747261737365', 0, 7);
INSERT INTO public.name_suffixes VALUES ('\x6fc3ab', 1, -2);
INSERT INTO public.name_suffixes VALUES ('\x7a6fc3ab', 0, -2);
INSERT INTO public.parties VALUES (3, '{"id":"0000000000000003","members":["0000000000000ca7"],"invited":{"0000000000000007":1800000000000},"code":{"text":"ABCD2345","expires_at":1800000000000}}');
INSERT INTO public.players VALUES (3239, 1798788542601, NULL, 1, 0, 0, NULL, NULL, 0, '{"until":1800000000000,"reason":"it''s rude"}', 0, NULL, NULL, 0);
INSERT INTO public.players VALUES (7, 1798788542601, NULL, 0, 3, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"client"}', 0, NULL, 1, -1, NULL, 0);
INSERT INTO public.players VALUES (-2, 1798788542601, '\x626f62', 0, 0, 1, 'game-1', '{"incarnation":"ffffffffffffffff","since":1800000000000,"opened_by":"server"}', 1800000000000, NULL, 0, NULL, '\x5a6fc3ab', 1);
INSERT INTO public.ratings VALUES (7, 'default', 1516.25, 300, 1, '{"played_at":null,"standing":null}');
INSERT INTO public.ratings VALUES (-2, 'ladder', 1516.25, 300, 1, '{"played_at":1800000000000,"standing":{"season":2,"points":1617,"matches":7,"wins":3,"is_placed":true},"evidence":{"by_wins":{"rating":1516.25,"uncertainty":300.0},"forms":[{"mode":"duel","role":"tank","matches":2.0,"margin":0.5,"level":1.5,"weight":{"slope":0.5,"habit":0.25}}]}}');
INSERT INTO public.receipts VALUES (4, '{"id":4,"tickets":[{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"cancelled","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"timed-out","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"party-changed","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"dodged","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"interrupted","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"expired","played":"000000000000000a"},{"id":"000000000000000b","name":"t-0","fingerprint":18446744073709551615,"players":[["fffffffffffffffe","bob"]],"end":"match-ended","played":"000000000000000a"}]}');
INSERT INTO public.receipts VALUES (5, '{"id":5,"tickets":[{"id":"000000000000000c","name":"t-2","fingerprint":1,"players":[["fffffffffffffffe",null]],"end":"ejected","played":null}]}');
INSERT INTO public.result_players VALUES (10, 0, 7, 0, 'win', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (10, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (20, 0, 7, 0, 'loss', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (20, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (30, 0, 7, 0, 'draw', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (30, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (40, 0, 7, 0, 'left', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (40, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (50, 0, 7, 0, 'absent', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (50, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (60, 0, 7, 0, 'void', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (60, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (70, 0, 7, 0, 'win', 1500, 1516.25, NULL, NULL);
INSERT INTO public.result_players VALUES (70, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (200, 0, 7, 0, 'win', 1500, 1516.25, 1500, 1617);
INSERT INTO public.result_players VALUES (200, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.result_players VALUES (210, 0, 7, 0, 'win', 1500, 1516.25, 1500, 1617);
INSERT INTO public.result_players VALUES (210, 1, -2, 1, 'left', 1500, 1484, NULL, NULL);
INSERT INTO public.results VALUES (10, 'duel', 'victory', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 10, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (20, 'duel', 'time-limit', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 20, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (30, 'duel', 'forfeit', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 30, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (40, 'duel', 'reported', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 40, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (50, 'duel', 'disputed', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 50, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (60, 'duel', 'abandoned', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 60, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (70, 'duel', 'aborted', '[1,2]', '\x00ff', '{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3}', 70, NULL, '{"seats":[]}');
INSERT INTO public.results VALUES (200, 'duel', 'time-limit', '[1,2]', '\x00ff', '{"moved":3}', 200, '{"terms":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"team_sizes":[1,3],"loading_slots":10,"seats":[{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"stayed","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":{"left":4},"was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"no-show","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"absent","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true}],"reports":[[1,2]]}', '{"pool":"ladder","map":"valley","servers":["game-1"],"chances":[600,400],"reports":[[1,2]],"seats":[{"server":0,"role":"tank","party":1,"report":0},{}]}');
INSERT INTO public.results VALUES (210, 'duel', 'time-limit', '[1,2]', '\x00ff', '{"moved":3}', 210, '{"terms":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"team_sizes":[1,3],"loading_slots":10,"seats":[{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"stayed","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":{"left":4},"was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"no-show","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true},{"team":1,"party":"0000000000000003","is_substitute":true,"was_stranded":true,"conduct":"absent","was_brief":true,"missed":9,"role":"tank","score":2.5,"report":0,"is_disbelieved":true}],"reports":[[1,2]]}', '{"pool":"ladder","map":"valley","servers":["game-1"],"chances":[600,400],"reports":[[1,2]],"seats":[{"server":0,"role":"tank","party":1,"report":0},{}]}');
INSERT INTO public.rooms VALUES (4, '{"id":"0000000000000004","code":"ABCD2345","mode":"duel","is_listed":true,"map":"valley","properties":{"key":"room"},"attributes":{"league":["gold"]},"members":[{"player":"fffffffffffffffe","team":1,"is_ready":true}],"teams":[{"places":1,"bots":1},{"places":1,"bots":0}],"barred":["0000000000000007"],"filling_since":7,"playing":"0000000000000050"}');
INSERT INTO public.rules_versions VALUES (1, 1800000000000, 'a', '# None.');
INSERT INTO public.running_matches VALUES (80, '{"spec":{"id":"0000000000000050","mode":"duel","game":"arena","map":"valley","seed":18446744073709551615,"teams":2,"seats":[{"player":"0000000000000007","generation":1,"server":"game-1","team":0,"ticket":"0000000000000051","rating":1500.3333333333333,"role":"tank","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"left"}},{"player":"fffffffffffffffe","generation":1,"server":"game-1","team":1,"ticket":"0000000000000052","rating":1500.3333333333333,"role":"tank","display_name":"Zoë","tier":"Gold","properties":{"client":{"key":"player"},"backend":{"key":"backend"}},"ticket_properties":{"client":{"key":"ticket"},"backend":{"key":"backend"}},"backfilled":true,"replaces_bot":true,"whereabouts":{"displaced":true,"bound_for":"game-1","gone":"lost"}}],"bots":[0,0],"slot_us":50000,"length_slots":10,"loading_slots":10,"properties":{"client":{"key":"mode"},"backend":{"key":"backend"}},"is_unrated":true,"first_host":1,"region":"eu","relay":{"sync":"realtime","late_events":"rollback","rollback_window_us":300000,"max_input_delay_us":80000,"timed_interval_us":500000,"spectator_delay":600,"keeps_log":true},"mirrors":{"all":[{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"a","region":"eu"},"removed":false},{"peer":{"name":"game-1","incarnation":"ffffffffffffffff","address":"b"},"removed":true}],"founders":1},"revision":5},"vacancies":{"traits":{"0000000000000ca7":{"attributes":{"hero":"beast","level":3.5,"pings":{"eu":1.5},"tags":["a"]},"round_trips":{"game-1":{"secs":0,"nanos":35000000}},"name":"bob"}},"formed_at":1800000000000,"filled":{"1":1800000000000},"premade":true,"left":["0000000000000007"],"open":[["0000000000000007",1800000000000]],"empty":[1,0],"offers_empty":true,"is_private":true,"attributes":{"league":["gold"]},"blocked":["0000000000000ca7"],"server":"game-1"},"backend_tickets":{"0000000000000051":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}}},"hosting":{"address":"203.0.113.7:7777","lease_us":3600000000,"token_lifetime_us":7200000000,"key":18446744073709551615,"left":["0000000000000007"]},"migration":{"delay_before_us":90001,"delay_after_us":40002,"moved":2,"longest_pause_us":3},"stakes":{"pool":"ladder","model":"elo","rejoin_window_us":3600000000,"dodge_penalty_us":7200000000,"backend_result_timeout_us":10800000000,"log_retention_us":14400000000,"spectators":5},"stranded":[1],"codes":[{"text":"WXYZ2345","team":1}],"play_end":{"ending":"disputed","ranks":[1,1],"reports":{"1":[2,1]},"leavers":[0]},"chances":[600,400]}');
INSERT INTO public.servers VALUES ('game-1', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798788542601, NULL, NULL);
INSERT INTO public.servers VALUES ('game-2', -1, 'https://game-1:7511', 'https://game-1.example', 'http://game-1:7411', 4, 25000, 500, 3, 1798788542601, '{"url":"https://game-2.example","certificate_hashes":[[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]]}', 'eu');
INSERT INTO public.settings VALUES ('signing-keys', 1, '{"keys":[{"secret":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=","signs_from":0,"valid_until":1800007200000},{"secret":"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO public.settings VALUES ('join-keys', 1, '{"keys":[{"secret":"AwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwMDAwM=","signs_from":0,"valid_until":1800007200000},{"secret":"BAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQ=","signs_from":1800003600000,"valid_until":null}]}');
INSERT INTO public.settings VALUES ('controls', 1, '{"maintenance":{"message":"Back soon","retry_after_us":3600000000},"minimum_build":7,"capacities":{"game-1":12.345}}');
INSERT INTO public.settings VALUES ('staff', 1, '{"members":{"a":{"role":"admin","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]},"b":{"role":"support","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]},"c":{"role":"viewer","added_at":1800000000000,"token_hash":[7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7]}}}');
INSERT INTO public.settings VALUES ('seasons', 1, '{"starts":[1800000000000]}');
INSERT INTO public.settings VALUES ('rules', 1, '[game_server.queue]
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
INSERT INTO public.standings VALUES (-2, 'ladder', 2, 1617, 7, 3);
INSERT INTO public.tickets VALUES (90, '{"id":"000000000000005a","players":{"0000000000000ca7":{"roles":["tank"],"round_trips_us":{"game-1":35000},"blocked":["fffffffffffffffe"],"properties":{"key":"player"}}},"search":{"modes":["duel"],"maps":["valley"],"attributes":{"league":["gold"]},"properties":{"key":"ticket"},"max_window":200,"no_widening":true},"since":1800000000000,"backend":{"name":"t-1","fingerprint":18446744073709551615,"in_session":true,"ratings":{"0000000000000ca7":1810.5}},"is_arranged":true}');
INSERT INTO public.totals VALUES ('players', 0, 0);
INSERT INTO public.totals VALUES ('results', 0, 0);
INSERT INTO public.totals VALUES ('players', 17165, 3);
INSERT INTO public.totals VALUES ('results', 17165, 9);
INSERT INTO public.trends VALUES (4953600000000, 'duel', '{"matches":1,"given_up":2,"dodges":3,"predicted":4,"team_gaps":5.5,"favourites_chances":0.5,"waits":{"6":7}}');
ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (made_at, salt);
ALTER TABLE ONLY public.corrections
    ADD CONSTRAINT corrections_pkey PRIMARY KEY (match_id, number);
ALTER TABLE ONLY public.engagements
    ADD CONSTRAINT engagements_pkey PRIMARY KEY (player);
ALTER TABLE ONLY public.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.gateways
    ADD CONSTRAINT gateways_pkey PRIMARY KEY (url);
ALTER TABLE ONLY public.head_counts
    ADD CONSTRAINT head_counts_pkey PRIMARY KEY (pool, season, points);
ALTER TABLE ONLY public.identities
    ADD CONSTRAINT identities_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.match_logs
    ADD CONSTRAINT match_logs_pkey PRIMARY KEY (match_id, first_slot);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.mode_models
    ADD CONSTRAINT mode_models_pkey PRIMARY KEY (mode);
ALTER TABLE ONLY public.name_suffixes
    ADD CONSTRAINT name_suffixes_pkey PRIMARY KEY (suffix, skipped, player);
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
ALTER TABLE ONLY public.rooms
    ADD CONSTRAINT rooms_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.rules_versions
    ADD CONSTRAINT rules_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.running_matches
    ADD CONSTRAINT running_matches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.servers
    ADD CONSTRAINT servers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.set_aside
    ADD CONSTRAINT set_aside_pkey PRIMARY KEY (source, name);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.standings
    ADD CONSTRAINT standings_pkey PRIMARY KEY (player, pool, season);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (counted, writer);
ALTER TABLE ONLY public.trends
    ADD CONSTRAINT trends_pkey PRIMARY KEY (started_at, mode);
CREATE INDEX audit_by_player ON public.audit USING btree (player, made_at, salt);
CREATE INDEX audit_by_staff ON public.audit USING btree (staff, made_at, salt);
CREATE INDEX engagements_by_owner ON public.engagements USING btree (engaged_in);
CREATE INDEX feed_by_match ON public.feed USING btree (match_id) WHERE (kind = 'match'::text);
CREATE INDEX history ON public.result_players USING btree (player, match_id);
CREATE INDEX identities_by_player ON public.identities USING btree (player);
CREATE INDEX leaderboards ON public.standings USING btree (pool, season, points, player);
CREATE INDEX match_logs_by_expiry ON public.match_logs USING btree (expires_at);
CREATE INDEX results_by_age ON public.results USING btree (ended_at);
CREATE INDEX test_players ON public.players USING btree (id) WHERE (is_test = 1);
CREATE TRIGGER players_added AFTER INSERT ON public.players REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.count_changed_rows();
CREATE TRIGGER players_removed AFTER DELETE ON public.players REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.count_changed_rows();
CREATE TRIGGER results_added AFTER INSERT ON public.results REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.count_changed_rows();
CREATE TRIGGER results_removed AFTER DELETE ON public.results REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION public.count_changed_rows();
