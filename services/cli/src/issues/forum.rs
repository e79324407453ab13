//! The forum's commands.

use subcrew_proto as pb;

use super::{
    args::{Post, Read, Topics},
    json,
    text::{self, age, cut, minute},
};
use crate::{
    error::Result,
    session::Session,
    terminal::{Page, Shown, Tone},
    view::counted,
};

pub async fn post(session: &mut Session, args: Post) -> Result<Shown> {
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
    Ok(Shown::line(json::message(&message), line))
}

pub async fn read(session: &mut Session, args: Read) -> Result<Shown> {
    let found = session.list_messages(args.topic, args.limit).await?;
    let (topic, messages) = (found.topic, found.messages);
    // Messages are shown whole and indented, so that none can pass for another's heading.
    let count = counted(messages.len(), "message");
    let mut page = Page::of(format!("Topic: {topic} ({count})"));
    for message in &messages {
        let (at, author) = (message.created_ms, &message.author);
        page.line(
            Tone::Strong,
            format!("{} {}  {author}", minute(at), age(at)),
        );
        page.block(2, &message.body);
    }
    if messages.is_empty() {
        page.text("(no messages)");
    }
    let records = messages.iter().map(json::message).collect();
    Ok(Shown::new(records, page))
}

pub async fn topics(session: &mut Session, args: Topics) -> Result<Shown> {
    let prefix = args.prefix.unwrap_or_default();
    let topics = session.list_topics(prefix, args.limit.number()).await?;
    let row = |topic: &pb::Topic| {
        let (name, last) = (topic.topic.clone(), topic.last_ms);
        vec![name, topic.messages.to_string(), minute(last), age(last)]
    };
    let heads = ["TOPIC", "MSG", "LAST (UTC)", "AGE"];
    let page = text::table(&heads, topics.iter().map(row).collect(), "topics");
    Ok(Shown::new(topics.iter().map(json::topic).collect(), page))
}
