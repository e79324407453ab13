//! Tells apart the failures that a program reports only in prose.

use regex::regex;

use super::BILLING_REMEDY;
use crate::Ending;

/// `program` is its name for people. A failed login still lacks its remedy.
pub(super) fn from_words(program: &str, words: &str) -> Ending {
    let dead = regex!(
        r"(?ix) context[\ _](window|length) | prompt\ is\ too\ long | too\ many\ tokens | maximum\ number\ of\ tokens
          | content_filter | invalid\ (prompt|image) | image\ poisoning"
    );
    let limit = regex!(
        r"(?ix) (usage|rate)[\ _]limit | too\ many\ requests | resource_exhausted
          | spend\ cap | upgrade\ to\ (plus|pro)\b"
    );
    let login = regex!(
        r"(?ix) 401\ unauthorized | 403\ forbidden | missing\ environment\ variable
          | sign\ in\ again | not\ logged\ in"
    );
    let bill = regex!(r"(?i)quota exceeded|out of credits");
    let outage = regex!(
        r"(?ix) (status|http|error|code)\W+5\d\d\b | internal\ server\ error | bad\ gateway
          | service\ unavailable | gateway\ time-?out | overloaded | high\ demand
          | at\ capacity | capacity\ is\ unavailable | stream\ disconnected | request\ timed\ out
          | connection\ (failed|refused|reset|error) | error\ sending\ request | fetch\ failed
          | ECONN(REFUSED|RESET) | ENOTFOUND | ETIMEDOUT"
    );
    let says = |pattern: &regex::Regex| pattern.is_match(words);
    match () {
        () if says(limit) => Ending::RateLimited {
            resets_at: None,
            words: words.into(),
        },
        () if says(dead) => Ending::DeadConversation(words.into()),
        () if says(login) => Ending::LoginFailed(words.into()),
        () if says(bill) => Ending::LoginFailed(format!("{words}\n{BILLING_REMEDY}")),
        () if says(outage) => Ending::Outage(words.into()),
        () => Ending::Crashed(format!("{program} failed: {words}")),
    }
}
