-- Everything here follows from the log. Enums are their protobuf numbers, and lists are JSON.

-- One row: the position of the last entry that was applied.
CREATE TABLE progress (position BIGINT NOT NULL);
INSERT INTO progress VALUES (0);

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    -- How many events it has had, unknown ones included.
    seq BIGINT NOT NULL
);

CREATE TABLE events (
    project TEXT NOT NULL,
    seq BIGINT NOT NULL,
    position BIGINT NOT NULL,
    time_ms BIGINT NOT NULL,
    actor TEXT NOT NULL,
    run TEXT NOT NULL,
    node TEXT NOT NULL,
    -- A subcrew.v1.Event.
    event BLOB NOT NULL,
    PRIMARY KEY (project, seq)
);
CREATE INDEX events_by_run ON events (project, run, seq);
CREATE INDEX events_by_node ON events (project, node, seq);

CREATE TABLE runs (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    created_seq BIGINT NOT NULL,
    started_ms BIGINT NOT NULL,
    base TEXT NOT NULL,
    head TEXT NOT NULL,
    state INTEGER NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '',
    waits_on TEXT NOT NULL DEFAULT '',
    plan_blob TEXT NOT NULL DEFAULT '',
    report TEXT NOT NULL DEFAULT '',
    goal TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    warnings TEXT NOT NULL DEFAULT '[]',
    since_ms BIGINT NOT NULL DEFAULT 0,
    schedule TEXT NOT NULL,
    disposal INTEGER NOT NULL DEFAULT 0,
    target TEXT NOT NULL DEFAULT '',
    -- Its last errand: the job, and the event that requested it.
    errand_job BIGINT NOT NULL DEFAULT 0,
    errand_seq BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project, id)
);
CREATE INDEX runs_by_age ON runs (project, created_seq);

CREATE TABLE allowed_risks (
    project TEXT NOT NULL,
    run TEXT NOT NULL,
    class TEXT NOT NULL,
    PRIMARY KEY (project, run, class)
);

CREATE TABLE schedules (
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The event that added it, and says what it is.
    added_seq BIGINT NOT NULL,
    next_ms BIGINT NOT NULL,
    last_run TEXT NOT NULL DEFAULT '',
    passed BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project, name)
);

CREATE TABLE nodes (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    run TEXT NOT NULL,
    created_seq BIGINT NOT NULL,
    key TEXT NOT NULL,
    title TEXT NOT NULL,
    tags TEXT NOT NULL,
    files TEXT NOT NULL,
    -- Empty if it has none.
    parent TEXT NOT NULL,
    -- The event that gave it its parent.
    parent_seq BIGINT NOT NULL,
    priority INTEGER NOT NULL,
    status INTEGER NOT NULL,
    ready BOOLEAN NOT NULL DEFAULT FALSE,
    created_ms BIGINT NOT NULL,
    updated_ms BIGINT NOT NULL,
    flow INTEGER NOT NULL,
    lens INTEGER NOT NULL,
    -- The unlifted risks of its last review, each as [class, path, why, lines].
    gate TEXT NOT NULL DEFAULT '[]',
    withdrawn BOOLEAN NOT NULL DEFAULT FALSE,
    stage INTEGER NOT NULL,
    since_ms BIGINT NOT NULL,
    rounds BIGINT NOT NULL DEFAULT 0,
    outcome INTEGER NOT NULL DEFAULT 0,
    -- What its job does. An open ask about the node takes precedence.
    activity INTEGER NOT NULL DEFAULT 0,
    detail TEXT NOT NULL DEFAULT '',
    retry_at_ms BIGINT NOT NULL DEFAULT 0,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    cached_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cost_usd DOUBLE PRECISION,
    duration_ms BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (project, id)
);
CREATE INDEX nodes_by_run ON nodes (project, run, created_seq);
CREATE INDEX nodes_by_age ON nodes (project, created_seq);
CREATE INDEX nodes_by_status ON nodes (project, status, created_seq);
CREATE INDEX nodes_by_parent ON nodes (project, parent, id);
CREATE INDEX nodes_by_readiness ON nodes (project, ready, priority, id);

-- Apart from the nodes, because a body may be large and a node's row changes often.
CREATE TABLE bodies (
    project TEXT NOT NULL,
    node TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, node)
);

-- The nodes' tags again, to search by.
CREATE TABLE tags (
    project TEXT NOT NULL,
    node TEXT NOT NULL,
    tag TEXT NOT NULL,
    PRIMARY KEY (project, node, tag)
);
CREATE INDEX tags_by_name ON tags (project, tag, node);

CREATE TABLE edges (
    project TEXT NOT NULL,
    node TEXT NOT NULL,
    blocker TEXT NOT NULL,
    created_seq BIGINT NOT NULL,
    PRIMARY KEY (project, node, blocker)
);
CREATE INDEX edges_by_blocker ON edges (project, blocker, created_seq, node);

CREATE TABLE asks (
    project TEXT NOT NULL,
    id TEXT NOT NULL,
    run TEXT NOT NULL,
    created_seq BIGINT NOT NULL,
    about TEXT NOT NULL,
    kind INTEGER NOT NULL,
    question TEXT NOT NULL,
    risks TEXT NOT NULL,
    -- The id of the command that closed it. NULL while it is open.
    closed_by TEXT,
    PRIMARY KEY (project, id)
);
CREATE INDEX asks_by_run ON asks (project, run, created_seq);
CREATE INDEX asks_by_node ON asks (project, about);

CREATE TABLE turns (
    project TEXT NOT NULL,
    node TEXT NOT NULL,
    lease BIGINT NOT NULL,
    job BIGINT NOT NULL,
    role INTEGER NOT NULL,
    round BIGINT NOT NULL,
    ended BOOLEAN NOT NULL DEFAULT FALSE,
    transcript_blob TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, node, lease)
);

CREATE TABLE messages (
    project TEXT NOT NULL,
    topic TEXT NOT NULL,
    seq BIGINT NOT NULL,
    position BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    author TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (project, topic, position, seq)
);

CREATE TABLE topics (
    project TEXT NOT NULL,
    topic TEXT NOT NULL,
    messages BIGINT NOT NULL,
    -- In seconds, because topics of the same second are listed by name.
    last_at BIGINT NOT NULL,
    PRIMARY KEY (project, topic)
);
CREATE INDEX topics_by_activity ON topics (project, last_at, topic);

CREATE TABLE tokens (
    -- Its SHA-256, in hex.
    hash TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    node TEXT NOT NULL
);
