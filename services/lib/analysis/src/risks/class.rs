//! The classes of risk. Events, tags and configuration hold them by name.

use serde::{Deserialize, Serialize};

use crate::text::shorten;

/// They sort as their names do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RiskClass {
    Auth,
    Destructive,
    ExternalContract,
    Migration,
    Overlap,
    PublicApi,
    Shared,
    Unclear,
}

impl RiskClass {
    /// In the order in which messages list them.
    pub const ALL: [Self; 8] = {
        use RiskClass::*;
        [
            Auth,
            PublicApi,
            Migration,
            Destructive,
            ExternalContract,
            Overlap,
            Shared,
            Unclear,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Auth => "auth",
            Self::Destructive => "destructive",
            Self::ExternalContract => "external-contract",
            Self::Migration => "migration",
            Self::Overlap => "overlap",
            Self::PublicApi => "public-api",
            Self::Shared => "shared",
            Self::Unclear => "unclear",
        }
    }

    pub fn names() -> [&'static str; 8] {
        Self::ALL.map(Self::name)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|class| class.name() == name)
    }

    /// For a name that can still be refused.
    pub fn parse(name: &str) -> Result<Self, String> {
        Self::named(name).ok_or_else(|| {
            let (name, all) = (shorten(name, 100), Self::names().join(", "));
            format!("{name:?} is no risk class; they are {all}")
        })
    }

    /// For a name that cannot be refused any more. An unknown one still needs a person.
    pub fn or_unclear(name: &str) -> Self {
        Self::named(name).unwrap_or(Self::Unclear)
    }
}

impl From<RiskClass> for String {
    fn from(class: RiskClass) -> Self {
        class.name().into()
    }
}
