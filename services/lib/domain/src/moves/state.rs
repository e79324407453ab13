//! When each node last moved on.

use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use crate::ids::NodeId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moves {
    /// How many events the project has had. The API numbers them in the same way.
    pub seq: u64,
    /// The number of each node's last move.
    pub last: OrdMap<NodeId, u64>,
}
