-- The script of the same name for SQLite says what each column holds.

ALTER TABLE players ADD COLUMN token_epoch BIGINT NOT NULL DEFAULT 0;
ALTER TABLE players ADD COLUMN spared_token BIGINT;

ALTER TABLE identities ADD COLUMN linked_at BIGINT;
ALTER TABLE identities ADD COLUMN known_addresses TEXT NOT NULL DEFAULT '[]';

ALTER TABLE results ADD COLUMN scoresheet TEXT;

ALTER TABLE results ADD COLUMN details TEXT;

CREATE TABLE corrections (
    match_id   BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    made_at    BIGINT NOT NULL,
    cause      TEXT NOT NULL,
    ending     TEXT NOT NULL,
    ranks      TEXT NOT NULL,
    seats      TEXT NOT NULL,
    statistics BYTEA NOT NULL,
    PRIMARY KEY (match_id, number)
);

CREATE INDEX feed_by_match ON feed (match_id);

ALTER TABLE lease ADD COLUMN feed_forgotten BIGINT NOT NULL DEFAULT 0;
UPDATE lease SET feed_forgotten = coalesce((SELECT min(position) - 1 FROM feed), feed_end);

CREATE TABLE set_aside (
    source   TEXT NOT NULL,
    name     TEXT NOT NULL,
    content  TEXT NOT NULL,
    added_at BIGINT NOT NULL,
    PRIMARY KEY (source, name)
);

ALTER TABLE servers ADD COLUMN quic TEXT;
ALTER TABLE servers ADD COLUMN region TEXT;

CREATE TABLE gateways (url TEXT PRIMARY KEY, region TEXT NOT NULL, reported_at BIGINT NOT NULL);

CREATE TABLE rooms (id BIGINT PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE match_logs (
    match_id   BIGINT NOT NULL,
    first_slot BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    content    BYTEA NOT NULL,
    PRIMARY KEY (match_id, first_slot)
);
CREATE INDEX match_logs_by_expiry ON match_logs (expires_at);

ALTER TABLE players ADD COLUMN display_name BYTEA;
ALTER TABLE players ADD COLUMN display_name_fixed BIGINT NOT NULL DEFAULT 0;

ALTER TABLE ratings ADD COLUMN progress TEXT;

ALTER TABLE result_players ADD COLUMN points_before BIGINT;
ALTER TABLE result_players ADD COLUMN points_after BIGINT;

CREATE TABLE mode_models (mode TEXT PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE standings (
    player  BIGINT NOT NULL,
    pool    TEXT NOT NULL,
    season  BIGINT NOT NULL,
    points  BIGINT NOT NULL,
    matches BIGINT NOT NULL,
    wins    BIGINT NOT NULL,
    PRIMARY KEY (player, pool, season)
);
CREATE INDEX leaderboards ON standings (pool, season, points, player);

-- Its few rows change all the time, and the room in each page lets them do so in place.
CREATE TABLE head_counts (
    pool    TEXT NOT NULL,
    season  BIGINT NOT NULL,
    points  BIGINT NOT NULL,
    players BIGINT NOT NULL,
    PRIMARY KEY (pool, season, points)
) WITH (fillfactor = 40);

CREATE TABLE name_suffixes (
    suffix  BYTEA NOT NULL,
    skipped BIGINT NOT NULL,
    player  BIGINT NOT NULL,
    PRIMARY KEY (suffix, skipped, player)
);
INSERT INTO name_suffixes
SELECT DISTINCT substr(name, 10 + skipped), skipped, player
FROM identities, generate_series(0, least(63, greatest(0, length(name) - 12))) AS skipped
WHERE name > 'password:' AND name < 'password;'
  AND substr(name, 10 + skipped, 1) NOT BETWEEN '\x80' AND '\xbf';

CREATE TABLE trends (
    started_at BIGINT NOT NULL,
    mode       TEXT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (started_at, mode)
);

CREATE TABLE rules_versions (
    version    BIGINT PRIMARY KEY,
    applied_at BIGINT,
    staff      TEXT NOT NULL,
    content    TEXT NOT NULL
);
INSERT INTO rules_versions SELECT version, NULL, '', content FROM settings WHERE name = 'rules' AND version > 0;

CREATE TABLE audit (
    made_at BIGINT NOT NULL,
    salt    BIGINT NOT NULL,
    staff   TEXT NOT NULL,
    action  TEXT NOT NULL,
    player  BIGINT,
    details BYTEA NOT NULL,
    outcome TEXT NOT NULL,
    answer  BYTEA NOT NULL,
    calls   BIGINT NOT NULL,
    PRIMARY KEY (made_at, salt)
);
CREATE INDEX audit_by_player ON audit (player, made_at, salt);
CREATE INDEX audit_by_staff ON audit (staff, made_at, salt);
