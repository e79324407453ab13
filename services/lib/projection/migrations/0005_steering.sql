-- Why the run has the task.
ALTER TABLE nodes ADD COLUMN origin BIGINT NOT NULL DEFAULT 0;
-- The run only reviews a branch, so it is not what "the latest run" means.
ALTER TABLE runs ADD COLUMN only_reviews BOOLEAN NOT NULL DEFAULT FALSE;
-- The event that last said where the run was read from. 0: its start.
ALTER TABLE runs ADD COLUMN amended_seq BIGINT NOT NULL DEFAULT 0;
