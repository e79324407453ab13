-- Why the node was last held up, and how long its ended jobs were queued and ran.
ALTER TABLE nodes ADD COLUMN wait_cause BIGINT NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN queued_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN ran_ms BIGINT NOT NULL DEFAULT 0;
