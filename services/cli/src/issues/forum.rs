//! The forum's commands.

use subcrew_proto as pb;

use super::{
    args::{Post, Read, Topics},
    json,
    output::{Output, Reply},
    text::{self, age, cut, minute},
};
use crate::{error::Result, session::Session, terminal::Tone, view::counted};

pub async fn post(session: &mut Session, output: Output, args: Post) -> Result<Reply> {
    let post = pb::PostMessage {
        topic: args.topic,
        body: args.message,
        author: args.author,
    };
    let message = session.post_message(post).await?;
    let (topic, author, at) = (&message.topic, &message.author, minute(message.created_ms));
    let line = format!(
        "posted: {topic} by {author} at {at} \"{}\"",
        cut(&message.body, 72)
    );
    output.show(|| json::message(&message), || text::line(line))
}

pub async fn read(session: &mut Session, output: Output, args: Read) -> Result<Reply> {
    let found = session.list_messages(args.topic, args.limit).await?;
    let (topic, messages) = (found.topic, found.messages);
    // Messages are shown whole and indented, so that none can pass for another's heading.
    let page = || {
        let mut page = text::line(format!(
            "Topic: {topic} ({})",
            counted(messages.len(), "message")
        ));
        for message in &messages {
            let (at, author) = (message.created_ms, &message.author);
            page.line(
                Tone::Strong,
                format!("{} {}  {author}", minute(at), age(at)),
            );
            page.block(2, &message.body);
        }
        if messages.is_empty() {
            page.line(Tone::Plain, "(no messages)");
        }
        page
    };
    output.show(|| messages.iter().map(json::message).collect(), page)
}

pub async fn topics(session: &mut Session, output: Output, args: Topics) -> Result<Reply> {
    let prefix = args.prefix.unwrap_or_default();
    let topics = session.list_topics(prefix, args.limit.number()).await?;
    let row = |topic: &pb::Topic| {
        let (name, last) = (topic.topic.clone(), topic.last_ms);
        [name, topic.messages.to_string(), minute(last), age(last)]
    };
    output.show(
        || topics.iter().map(json::topic).collect(),
        || {
            text::table(
                ["TOPIC", "MSG", "LAST (UTC)", "AGE"],
                topics.iter().map(row),
                "topics",
            )
        },
    )
}
