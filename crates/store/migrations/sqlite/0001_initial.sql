-- Ids are the bits of an unsigned 64-bit number. Times are milliseconds since 1970.

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;

CREATE TABLE players (
    id            INTEGER PRIMARY KEY,
    created_at    INTEGER NOT NULL,
    priority      INTEGER NOT NULL DEFAULT 0,
    -- The latest session, and the server that it was on.
    generation    INTEGER NOT NULL DEFAULT 0,
    server        TEXT,
    penalty_until INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE identities (
    kind          TEXT NOT NULL,
    subject       BLOB NOT NULL,
    player        INTEGER NOT NULL REFERENCES players,
    password_hash TEXT,
    PRIMARY KEY (kind, subject)
) STRICT, WITHOUT ROWID;

CREATE TABLE ratings (
    player      INTEGER NOT NULL REFERENCES players,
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
    expires_at INTEGER NOT NULL
) STRICT;
INSERT INTO lease VALUES (0, 0, '', 0);

-- The leader's working state. It is only ever read whole, so each record is one JSON document.
CREATE TABLE members (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE parties (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE tickets (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE running_matches (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- The key keeps a player in one ticket or match. Tickets and matches never share an id.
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
    ended_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX results_by_age ON results (ended_at);

CREATE TABLE result_players (
    match_id      INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    seat          INTEGER NOT NULL,
    player        INTEGER NOT NULL,
    team          INTEGER NOT NULL,
    outcome       TEXT NOT NULL,
    rating_before REAL NOT NULL,
    rating_after  REAL NOT NULL,
    PRIMARY KEY (match_id, seat)
) STRICT, WITHOUT ROWID;
CREATE INDEX history ON result_players (player, match_id);
