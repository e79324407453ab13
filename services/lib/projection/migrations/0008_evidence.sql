-- About the tests of the task's latest commit, as JSON.
ALTER TABLE nodes ADD COLUMN evidence TEXT NOT NULL DEFAULT 'null';
