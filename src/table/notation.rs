//! How a file writes its numbers.

/// A decimal mark, and whether digits may be grouped in thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notation {
    pub decimal: char,
    pub grouped: bool,
}

impl Notation {
    pub const PLAIN: Self = Self {
        decimal: '.',
        grouped: false,
    };
    /// `1,234.5`
    pub const POINT: Self = Self {
        decimal: '.',
        grouped: true,
    };
    /// `1.234,5`
    pub const COMMA: Self = Self {
        decimal: ',',
        grouped: true,
    };

    /// The number that `text` spells, which may be infinite or NaN.
    pub fn parse(self, text: &str) -> Option<f64> {
        if (self.decimal == '.' || !text.contains('.'))
            && let Ok(number) = fast_float2::parse(text)
        {
            return Some(number);
        }
        let digits = text.strip_prefix(['-', '\u{2212}']);
        let sign = if digits.is_some() { -1.0 } else { 1.0 };
        let digits = digits.or(text.strip_prefix('+')).unwrap_or(text);
        if !digits.starts_with(|c: char| c.is_ascii_digit() || c == self.decimal) {
            return None;
        }
        let (whole, fraction) = digits.split_once(self.decimal).unwrap_or((digits, ""));
        let is_separator = |c| ",.' \u{a0}\u{202f}\u{2009}\u{2019}".contains(c);
        let mut plain = String::with_capacity(digits.len());
        match whole.chars().find(|&c| is_separator(c)) {
            None => plain.push_str(whole),
            Some(separator) if self.grouped && in_thousands(whole, separator) => {
                plain.extend(whole.split(separator));
            }
            Some(_) => return None,
        }
        if whole.len() < digits.len() {
            plain.push('.');
            plain.push_str(fraction);
        }
        fast_float2::parse(plain).ok().map(|size: f64| sign * size)
    }

    /// Whether `text` is a number in any notation.
    pub fn any_reads(text: &str) -> bool {
        Self::POINT.parse(text).is_some() || Self::COMMA.parse(text).is_some()
    }

    /// What these columns of present cells prove about their notation, if anything.
    ///
    /// `1,234` proves nothing. Left unread, it later brings a message that asks for the mark.
    pub fn infer(columns: &[Vec<&str>]) -> Option<Self> {
        // A column that is not numbers throughout, such as IP addresses, has no say.
        let witnesses = |this: Self, other: Self| -> Vec<&str> {
            let is_numbers = |cells: &&Vec<&str>| {
                let read = cells.iter().filter(|cell| this.parse(cell).is_some());
                4 * read.count() >= 3 * cells.len()
            };
            let cells = columns.iter().filter(is_numbers).flatten().copied();
            let proves = |cell: &&str| match (this.parse(cell), other.parse(cell)) {
                (Some(_), None) => true,
                // Only the typographic spaces: `123 456` may as well be a code.
                (Some(a), Some(b)) => a == b && cell.contains(['\u{a0}', '\u{202f}', '\u{2009}']),
                (None, _) => false,
            };
            cells.filter(proves).collect()
        };
        let points = witnesses(Self::POINT, Self::COMMA);
        let commas = witnesses(Self::COMMA, Self::POINT);
        let (decimal, proof) = match commas.len() > points.len() {
            true => (',', commas),
            false => ('.', points),
        };
        let mut notation = Self {
            decimal,
            grouped: false,
        };
        notation.grouped = proof.iter().any(|cell| notation.parse(cell).is_none());
        (!proof.is_empty()).then_some(notation)
    }
}

fn in_thousands(whole: &str, separator: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(separator);
    let leads = |first: &str| (1..=3).contains(&first.len()) && !first.starts_with('0');
    groups.clone().all(is_digits)
        && groups.next().is_some_and(leads)
        && groups.all(|group| group.len() == 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_must_be_thousands() {
        assert_eq!(Notation::POINT.parse("-1,234,567.5"), Some(-1_234_567.5));
        assert_eq!(Notation::COMMA.parse("1.234"), Some(1234.0));
        assert_eq!(Notation::COMMA.parse("\u{2212}1\u{a0}234,5"), Some(-1234.5));
        assert_eq!(Notation::COMMA.parse("1,5e3"), Some(1500.0));
        for text in ["1,23", "0,123", "1234,567", "1,234 567", "--1", ",", "1,"] {
            assert_eq!(Notation::POINT.parse(text), None, "{text}");
        }
        assert_eq!(Notation::PLAIN.parse("1,234"), None);
        assert_eq!(Notation::COMMA.parse("12.5"), None);
    }

    #[test]
    fn only_unambiguous_cells_decide() {
        let infer = |cells: &[&str]| Notation::infer(&[cells.to_vec()]);
        assert_eq!(infer(&["1,234", "12"]), None);
        assert_eq!(infer(&["1,234", "1,234.5"]), Some(Notation::POINT));
        assert_eq!(infer(&["1.234", "1.234,5"]), Some(Notation::COMMA));
        assert_eq!(infer(&["1,234", "0,5"]).map(|n| n.grouped), Some(false));
        assert_eq!(infer(&["192.168.100.200", "10.0.0.1", "10.0.0.2"]), None);
    }
}
