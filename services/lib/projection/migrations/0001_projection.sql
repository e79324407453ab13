-- Everything here follows from the log. Enums are their protobuf numbers, and lists are JSON.
-- It is read by SQLite and by Postgres, and names sort by their bytes in both.

-- One row: the last entry that was applied.
CREATE TABLE progress (position BIGINT NOT NULL, command_id TEXT NOT NULL);
INSERT INTO progress VALUES (0, '');

CREATE TABLE projects (
    id TEXT COLLATE "binary" PRIMARY KEY,
    -- How many events it has had, unknown ones included.
    seq BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL
);

CREATE TABLE events (
    project TEXT COLLATE "binary" NOT NULL,
    seq BIGINT NOT NULL,
    position BIGINT NOT NULL,
    time_ms BIGINT NOT NULL,
    actor TEXT NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    -- A subcrew.v1.Event.
    event BYTEA NOT NULL,
    PRIMARY KEY (project, seq)
);
CREATE INDEX events_by_run ON events (project, run, seq);
CREATE INDEX events_by_node ON events (project, node, seq);

CREATE TABLE runs (
    project TEXT COLLATE "binary" NOT NULL,
    id TEXT COLLATE "binary" NOT NULL,
    created_seq BIGINT NOT NULL,
    started_ms BIGINT NOT NULL,
    remote TEXT NOT NULL,
    base TEXT NOT NULL,
    head TEXT NOT NULL,
    state BIGINT NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '',
    waits_on TEXT NOT NULL DEFAULT '',
    plan_blob TEXT NOT NULL DEFAULT '',
    report TEXT NOT NULL DEFAULT '',
    goal TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    warnings TEXT NOT NULL DEFAULT '[]',
    since_ms BIGINT NOT NULL DEFAULT 0,
    schedule TEXT NOT NULL,
    disposal BIGINT NOT NULL DEFAULT 0,
    target TEXT NOT NULL DEFAULT '',
    -- Its last errand: the job, and the event that requested it.
    errand_job BIGINT NOT NULL DEFAULT 0,
    errand_seq BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project, id)
);
CREATE INDEX runs_by_age ON runs (project, created_seq);

CREATE TABLE allowed_risks (
    project TEXT COLLATE "binary" NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    class TEXT COLLATE "binary" NOT NULL,
    PRIMARY KEY (project, run, class)
);

CREATE TABLE schedules (
    project TEXT COLLATE "binary" NOT NULL,
    name TEXT COLLATE "binary" NOT NULL,
    -- The event that added it, and says what it is.
    added_seq BIGINT NOT NULL,
    next_ms BIGINT NOT NULL,
    last_run TEXT COLLATE "binary" NOT NULL DEFAULT '',
    passed BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project, name)
);

CREATE TABLE nodes (
    project TEXT COLLATE "binary" NOT NULL,
    id TEXT COLLATE "binary" NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    created_seq BIGINT NOT NULL,
    key TEXT NOT NULL,
    title TEXT NOT NULL,
    tags TEXT NOT NULL,
    files TEXT NOT NULL,
    -- Empty if it has none.
    parent TEXT COLLATE "binary" NOT NULL,
    -- The event that gave it its parent.
    parent_seq BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    status BIGINT NOT NULL,
    ready BOOLEAN NOT NULL,
    created_ms BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    flow BIGINT NOT NULL,
    lens BIGINT NOT NULL,
    -- The unlifted risks of its last review, each as [class, path, why, lines].
    gate TEXT NOT NULL,
    withdrawn BOOLEAN NOT NULL,
    stage BIGINT NOT NULL,
    since_ms BIGINT NOT NULL,
    rounds BIGINT NOT NULL,
    outcome BIGINT NOT NULL,
    -- What its job does. An open ask about the node takes precedence.
    activity BIGINT NOT NULL,
    detail TEXT NOT NULL,
    retry_at_ms BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE PRECISION,
    duration_ms BIGINT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX nodes_by_run ON nodes (project, run, created_seq);
CREATE INDEX nodes_by_age ON nodes (project, created_seq);
CREATE INDEX nodes_by_status ON nodes (project, status, created_seq);
CREATE INDEX nodes_by_parent ON nodes (project, parent, id);
CREATE INDEX nodes_by_readiness ON nodes (project, ready, priority, id);

-- Apart from the nodes, because a body may be large and a node's row changes often.
CREATE TABLE bodies (
    project TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, node)
);

-- The nodes' tags again, to search by.
CREATE TABLE tags (
    project TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    tag TEXT COLLATE "binary" NOT NULL,
    PRIMARY KEY (project, node, tag)
);
CREATE INDEX tags_by_name ON tags (project, tag, node);

CREATE TABLE edges (
    project TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    blocker TEXT COLLATE "binary" NOT NULL,
    created_seq BIGINT NOT NULL,
    PRIMARY KEY (project, node, blocker)
);
CREATE INDEX edges_by_blocker ON edges (project, blocker, created_seq, node);

CREATE TABLE asks (
    project TEXT COLLATE "binary" NOT NULL,
    id TEXT COLLATE "binary" NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    created_seq BIGINT NOT NULL,
    about TEXT COLLATE "binary" NOT NULL,
    kind BIGINT NOT NULL,
    question TEXT NOT NULL,
    risks TEXT NOT NULL,
    -- The id of the command that closed it. NULL while it is open.
    closed_by TEXT,
    PRIMARY KEY (project, id)
);
CREATE INDEX asks_by_run ON asks (project, run, created_seq);
CREATE INDEX asks_by_node ON asks (project, about);

-- Those that are not over.
CREATE TABLE jobs (
    project TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    job BIGINT NOT NULL,
    kind BIGINT NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    -- Empty while it is queued.
    host TEXT NOT NULL,
    since_ms BIGINT NOT NULL
);
CREATE INDEX jobs_by_node ON jobs (project, node);

CREATE TABLE turns (
    project TEXT COLLATE "binary" NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    lease BIGINT NOT NULL,
    job BIGINT NOT NULL,
    role BIGINT NOT NULL,
    round BIGINT NOT NULL,
    ended BOOLEAN NOT NULL,
    transcript_blob TEXT NOT NULL,
    PRIMARY KEY (project, node, lease)
);

CREATE TABLE messages (
    project TEXT COLLATE "binary" NOT NULL,
    topic TEXT COLLATE "binary" NOT NULL,
    seq BIGINT NOT NULL,
    position BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    author TEXT NOT NULL,
    command_id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, topic, position, seq)
);

CREATE TABLE topics (
    project TEXT COLLATE "binary" NOT NULL,
    topic TEXT COLLATE "binary" NOT NULL,
    messages BIGINT NOT NULL,
    -- In seconds, because topics of the same second are listed by name.
    last_at BIGINT NOT NULL,
    PRIMARY KEY (project, topic)
);
CREATE INDEX topics_by_activity ON topics (project, last_at, topic);

CREATE TABLE tokens (
    id TEXT COLLATE "binary" PRIMARY KEY,
    -- Its SHA-256, in hex.
    hash TEXT NOT NULL,
    -- Where in the log it was issued.
    project TEXT COLLATE "binary" NOT NULL,
    position BIGINT NOT NULL,
    owner TEXT NOT NULL,
    role BIGINT NOT NULL,
    projects TEXT NOT NULL,
    node TEXT COLLATE "binary" NOT NULL,
    issued_by TEXT NOT NULL,
    issued_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    revoked_by TEXT NOT NULL DEFAULT '',
    revoked_ms BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tokens_by_age ON tokens (position);
