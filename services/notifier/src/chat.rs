//! Messages for Slack's and Discord's incoming webhooks. Agents wrote some of their words, so these
//! can mention nobody, and disguise no link.

use serde_json::{Value, json};

use crate::notification::shorten;

const SLACK_LONGEST: usize = 4000;
const DISCORD_LONGEST: usize = 2000;
const DISCORD_NO_PREVIEWS: u32 = 1 << 2;

pub fn slack(text: &str) -> Value {
    let escaped = text.chars().map(|c| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        _ => c.into(),
    });
    json!({
        "text": shorten(escaped, SLACK_LONGEST),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

pub fn discord(text: &str) -> Value {
    let escaped = text.chars().map(|c| match "\\*_~`|<>[]#".contains(c) {
        true => format!("\\{c}"),
        false => c.into(),
    });
    json!({
        "content": shorten(escaped, DISCORD_LONGEST),
        "allowed_mentions": {"parse": []},
        "flags": DISCORD_NO_PREVIEWS,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_text_and_fit() {
        assert_eq!(slack("<!channel> & b")["text"], "&lt;!channel&gt; &amp; b");
        assert_eq!(discord("[a](b) *c*")["content"], r"\[a\](b) \*c\*");
        let long = discord(&"*".repeat(5000));
        let content = long["content"].as_str().unwrap();
        assert!(content.ends_with("\\*…") && content.chars().count() <= 2000);
    }
}
