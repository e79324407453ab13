-- The task has succeeded with nothing to merge.
ALTER TABLE nodes ADD COLUMN no_change BOOLEAN NOT NULL DEFAULT FALSE;
