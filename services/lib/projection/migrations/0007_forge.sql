-- How a run stands on its forge, if it has an issue or a pull request.
CREATE TABLE forge_runs (
    project TEXT COLLATE "binary" NOT NULL,
    run TEXT COLLATE "binary" NOT NULL,
    issue_url TEXT NOT NULL DEFAULT '',
    pull_request_url TEXT NOT NULL DEFAULT '',
    state BIGINT NOT NULL DEFAULT 0,
    branch TEXT NOT NULL DEFAULT '',
    tip TEXT NOT NULL DEFAULT '',
    attended BIGINT NOT NULL DEFAULT 0,
    fault_cause BIGINT NOT NULL DEFAULT 0,
    fault TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (project, run)
);

-- Why a schedule's last search for issues failed.
ALTER TABLE schedules ADD COLUMN fault TEXT NOT NULL DEFAULT '';
