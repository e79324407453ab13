//! The board and every rule.
