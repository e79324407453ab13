//! `[gates]`: a project's own path patterns, by risk class.

use subcrew_analysis::risks::{Patterns, RiskClass};
use subcrew_proto as pb;

use crate::{ConfigError, document::Table};

const HINT: &str =
    "write a path from the repository's root with / and wildcards, as in \"src/billing/**\"";

pub fn read(top: &Table, directory: &str) -> Result<Vec<pb::GatePattern>, ConfigError> {
    let table = top.table("gates")?;
    table.allow(&RiskClass::names())?;
    let mut gates = Vec::new();
    for class in RiskClass::names() {
        for value in table.list(class)? {
            let gate = pb::GatePattern {
                class: class.into(),
                pattern: value.word()?,
            };
            Patterns::new(std::slice::from_ref(&gate)).map_err(|fault| {
                value
                    .error(format!("cannot be used: {fault}"))
                    .try_this(HINT)
            })?;
            let patterns = crate::from_root_and(directory, gate.pattern).into_iter();
            gates.extend(patterns.map(|pattern| pb::GatePattern {
                class: class.into(),
                pattern,
            }));
        }
    }
    Ok(gates)
}
