//! A host's state folder.
