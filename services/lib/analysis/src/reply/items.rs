//! An implementer's answers to the numbered items of a pull request's feedback.

patterns! {
    ITEM = r"(?i)^[\s>*_`-]*item\s+([0-9]{1,4})[*_`]*\s*[:.)][*_`]*\s*(.*)$";
}

/// The last line that answers the item, without its label.
pub fn item_answer(reply: &str, item: u32) -> Option<&str> {
    let mut lines = reply.lines().rev().filter_map(|line| ITEM.captures(line));
    let found = lines.find(|line| line[1].parse() == Ok(item))?;
    Some(found.get(2)?.as_str().trim()).filter(|answer| !answer.is_empty())
}
