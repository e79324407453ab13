//! Generates `Serialize` and `Deserialize` only where they are used, because they are most of the crate's code.
//!
//! A message has them if it is listed here, or is part of one that is. If the compiler misses either trait
//! on a message, add that message to the list that fits.

use std::{
    collections::{BTreeMap, BTreeSet},
    error::Error,
};

use prost_types::{DescriptorProto, FileDescriptorSet};

const PACKAGE: &str = ".subcrew.v1";

/// Written and read: the parts of a board, which a scheduler saves in its snapshot.
const IN_SNAPSHOTS: &[&str] = &[
    "CheckResult",
    "Fix",
    "Feedback",
    "ForgeFault",
    "ForgeIssue",
    "ImplementerReplied",
    "Limits",
    "MergeFailed",
    "NodeCreated",
    "PlanRead",
    "ProgressPosted",
    "PullRequestPublished",
    "ReviewFinished",
    "Risk",
    "Ruling",
    "RunStarted",
    "SandboxBlocked",
    "Schedule",
    "StatusChanged",
];

/// Written and read: a hand-over's file. A later version may have added fields, so unknown ones are ignored.
const IN_HAND_OVERS: &[&str] = &["HandOver", "Progress", "Ruling"];

/// Written: what `subcrew events --json` prints, and what the templates of prompts are given.
const SHOWN: &[&str] = &["Event", "Instruction", "Upstream"];

const SERIALIZE: &str = "impl serde::Serialize for ";
const DESERIALIZE: &str = "impl<'de> serde::Deserialize<'de> for ";

type Names = BTreeSet<String>;

pub fn generate(descriptors: &FileDescriptorSet) -> Result<String, Box<dyn Error>> {
    let stored = &full_names(IN_SNAPSHOTS) | &full_names(IN_HAND_OVERS);
    let written = &stored | &full_names(SHOWN);
    let written = implementations(descriptors, &with_parts(descriptors, written)?, SERIALIZE)?;
    let read = implementations(descriptors, &with_parts(descriptors, stored)?, DESERIALIZE)?;
    Ok(written + &read)
}

fn full_names(names: &[&str]) -> Names {
    let full = |name| format!("{PACKAGE}.{name}");
    names.iter().map(full).collect()
}

/// The `roots`, every message that they hold at any depth, and all enums, which are small.
fn with_parts(descriptors: &FileDescriptorSet, roots: Names) -> Result<Names, String> {
    let (mut parts, mut found) = (BTreeMap::new(), Names::new());
    for file in &descriptors.file {
        list_parts(PACKAGE, &file.message_type, &mut parts);
        let enums = file.enum_type.iter();
        found.extend(enums.map(|it| format!("{PACKAGE}.{}", it.name())));
    }
    if let Some(unknown) = roots.iter().find(|root| !parts.contains_key(*root)) {
        return Err(format!(
            "build/json.rs lists {unknown}, which is no message"
        ));
    }
    let mut waiting = Vec::from_iter(roots);
    while let Some(name) = waiting.pop() {
        waiting.extend(parts.remove(&name).unwrap_or_default());
        found.insert(name);
    }
    Ok(found)
}

/// Notes, for each message, the types of its fields and the messages that are declared inside it.
fn list_parts(scope: &str, messages: &[DescriptorProto], parts: &mut BTreeMap<String, Names>) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        list_parts(&name, &message.nested_type, parts);
        let fields = message.field.iter().filter_map(|it| it.type_name.clone());
        let nested = message.nested_type.iter();
        let nested = nested.map(|it| format!("{name}.{}", it.name()));
        parts.insert(name.clone(), fields.chain(nested).collect());
    }
}

/// The `impl` blocks that start with `heading`. pbjson writes both traits, one block after the other.
fn implementations(
    descriptors: &FileDescriptorSet,
    names: &Names,
    heading: &str,
) -> Result<String, Box<dyn Error>> {
    let builder = || {
        let mut builder = pbjson_build::Builder::new();
        for file in &descriptors.file {
            builder.register_file_descriptor(file.clone());
        }
        builder
            .btree_map(["."])
            .preserve_proto_field_names()
            .emit_fields();
        builder
    };
    let lenient = full_names(IN_HAND_OVERS);
    let mut code = builder()
        .exclude(&lenient)
        .generate(&Vec::from_iter(names), |_| Ok(Vec::new()))?;
    code.extend(
        builder()
            .ignore_unknown_fields()
            .generate(&Vec::from_iter(lenient), |_| Ok(Vec::new()))?,
    );
    let code = String::from_utf8(code.into_iter().flat_map(|(_, code)| code).collect())?;
    let blocks = code.split_inclusive("\n}\n");
    Ok(blocks.filter(|block| block.starts_with(heading)).collect())
}
