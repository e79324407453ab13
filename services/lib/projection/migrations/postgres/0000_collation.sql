-- SQLite's name for sorting by bytes, so that the other migrations serve both databases.
CREATE COLLATION "binary" FROM "C";
