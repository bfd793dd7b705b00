//! Users' names and values, made fit to stand in a message.

/// In quotes, with control characters escaped, and cut short if long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of `items`, and how many more there are.
pub fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 16;
    let hidden = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    match hidden {
        0 => shown,
        _ => format!("{shown} and {hidden} more"),
    }
}

/// The same, of names or labels.
pub fn quote_all(texts: &[impl AsRef<str>]) -> String {
    list(texts.iter().map(|text| quote(text.as_ref())))
}

/// `1 row`, `2 rows`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether a character would move a terminal's cursor, reverse the rest of a line or make XML
/// invalid.
pub fn is_harmful(character: char) -> bool {
    let disturbs_layout = matches!(
        character,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}'
    );
    character.is_control() || disturbs_layout
}

/// With any such characters spelt out.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_harmful(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}
