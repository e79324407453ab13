//! Plan formats, read into one Plan.
