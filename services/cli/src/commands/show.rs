//! `show`: a node's whole story.

use subcrew_proto as pb;
use subcrew_view::text::FREED;

use super::steer::NodeArgs;
use crate::{
    error::{Kind, Result},
    session::Client,
    terminal,
    view::{self, Blobs},
};

pub async fn show(args: NodeArgs) -> Result<()> {
    let mut session = crate::project_of::session(&args.node).await?;
    let request = pb::GetNodeRequest {
        project: session.project(),
        node: args.node,
    };
    let found = session.call(request, Client::get_node).await?;
    let mut blobs = Blobs::default();
    for (name, keep) in Blobs::wanted(&found.events) {
        let bytes = match session.blob(name, keep).await {
            Err(error) if error.kind == Kind::Lookup => FREED.into(),
            bytes => bytes?,
        };
        blobs
            .0
            .insert(name.into(), String::from_utf8_lossy(&bytes).into());
    }
    let node = found.node.unwrap_or_default();
    terminal::print(&view::node(&node, &found.events, &blobs))
}
