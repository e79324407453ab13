-- The warnings that came up while a run worked. Those about its plan are in `runs`.
CREATE TABLE run_warnings (
    project TEXT COLLATE "binary" NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    seq BIGINT NOT NULL,
    warning TEXT NOT NULL,
    PRIMARY KEY (project, run, seq)
);
