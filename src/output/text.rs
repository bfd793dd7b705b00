//! Users' text, made fit to show.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::base::wording::harmless;

/// Harmless text of at most `width` terminal cells. The middle goes, since long names often
/// differ only at their ends.
pub fn shorten(text: &str, width: usize) -> String {
    let text = harmless(text);
    if text.width() <= width {
        return text;
    }
    let room = width.saturating_sub(1);
    let head = fitting(text.chars(), room - room / 2);
    let tail = fitting(text.chars().rev(), room / 2);
    let tail = tail.into_iter().rev();
    head.into_iter().chain(['…']).chain(tail).collect()
}

fn fitting(characters: impl Iterator<Item = char>, width: usize) -> Vec<char> {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= width
    };
    characters.take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(harmless("a\x1b[2J\nb\u{202e}"), r"a\u{1b}[2J\nb\u{202e}");
        assert_eq!(harmless("é <\"&'> \\ 年"), "é <\"&'> \\ 年");
    }

    #[test]
    fn long_text_loses_its_middle() {
        assert_eq!(shorten("country=Netherlands", 19), "country=Netherlands");
        assert_eq!(shorten("country=Netherlands", 10), "count…ands");
        assert_eq!(shorten("一二三四五六七八", 9), "一二…七八");
    }
}
