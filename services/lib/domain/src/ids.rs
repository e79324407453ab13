//! Ids, commits and times, and where fresh ids come from.

use std::fmt;

use serde::{Deserialize, Serialize};
pub use subcrew_analysis::sha::Sha;

/// `sc-` and 8 hex digits. A run's id is its root's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(u32);

impl NodeId {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix("sc-")?;
        let id = u32::from_str_radix(digits, 16).ok()?;
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        (digits.len() == 8 && digits.bytes().all(is_hex)).then_some(Self(id))
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sc-{:08x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lease(pub u32);

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn plus(self, ms: i64) -> Self {
        Self(self.0.saturating_add(ms))
    }
}

/// Fresh ids, spun out of a command's seed (SplitMix64).
#[derive(Clone)]
pub struct IdSource(pub u64);

impl IdSource {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn node(&mut self) -> NodeId {
        NodeId(self.next() as u32)
    }

    /// A UUID, because agent programs want one.
    pub fn conversation(&mut self) -> String {
        let bits = u128::from(self.next()) << 64 | u128::from(self.next());
        let id = uuid::Builder::from_random_bytes(bits.to_be_bytes());
        id.into_uuid().to_string()
    }
}
