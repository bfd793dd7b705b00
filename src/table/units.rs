//! What numbers count: money, percentages and time.

use super::notation::Notation;

pub const PERCENT: &str = "%";
/// One that ends in another comes before it.
const SYMBOLS: [&str; 31] = [
    "US$", "HK$", "NZ$", "A$", "C$", "R$", "S$", "%", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺",
    "₪", "₫", "₱", "฿", "USD", "EUR", "GBP", "CHF", "JPY", "CAD", "AUD", "kr", "zł", "Kč",
];

/// A number as a spreadsheet shows it: `$1,234.50`, `-15.2%`, `12 €`, or an accountant's `($300)`.
#[derive(Clone, Copy)]
pub struct Amount<'t> {
    pub digits: &'t str,
    pub symbol: Option<&'static str>,
    is_negative: bool,
}

impl<'t> Amount<'t> {
    /// Takes any text apart. Its digits may yet turn out to be none.
    pub fn of(text: &'t str) -> Self {
        let mut amount = Self {
            digits: text,
            symbol: None,
            is_negative: false,
        };
        amount.take_sign();
        let rest = amount.digits;
        let without = |symbol| {
            Some((
                symbol,
                rest.strip_prefix(symbol).or(rest.strip_suffix(symbol))?,
            ))
        };
        let is_plain = [rest.bytes().next(), rest.bytes().next_back()]
            .iter()
            .flatten()
            .all(u8::is_ascii_digit);
        if !is_plain && let Some((symbol, bare)) = SYMBOLS.into_iter().find_map(without) {
            (amount.symbol, amount.digits) = (Some(symbol), bare.trim());
            amount.take_sign();
            // An accountant's zero is a dash beside the symbol.
            if amount.is_negative && amount.digits.is_empty() && symbol != PERCENT {
                (amount.digits, amount.is_negative) = ("0", false);
            }
        }
        amount
    }

    fn take_sign(&mut self) {
        let bracketed = (self.digits.strip_prefix('(')).and_then(|rest| rest.strip_suffix(')'));
        let unsigned = bracketed.or(self.digits.strip_prefix(['-', '\u{2212}']));
        if let Some(unsigned) = unsigned.filter(|_| !self.is_negative) {
            (self.digits, self.is_negative) = (unsigned.trim(), true);
        }
    }

    /// A percentage is a share of 1, as it is inside the spreadsheet.
    pub fn value(self, notation: Notation) -> Option<f64> {
        let is_size = |size: &f64| size.is_finite() && size.is_sign_positive();
        let size = notation.parse(self.digits).filter(is_size)?;
        let size = if self.symbol == Some(PERCENT) {
            size / 100.0
        } else {
            size
        };
        Some(if self.is_negative { -size } else { size })
    }
}

/// The nanoseconds in a unit of time, which is one of NumPy's, and what it counts from, if anything.
fn time(unit: &str) -> Option<(f64, &str)> {
    let (length, origin) = unit.split_once(" since ").unwrap_or((unit, ""));
    let nanoseconds = match length {
        "ns" => 1.0,
        "us" => 1e3,
        "ms" => 1e6,
        "s" => 1e9,
        "m" => 60e9,
        "h" => 3600e9,
        "D" => 86_400e9,
        "W" => 604_800e9,
        _ => return None,
    };
    Some((nanoseconds, origin))
}

pub fn is_time(unit: &str) -> bool {
    time(unit).is_some()
}

/// What turns numbers in one unit of time into another, unless they measure different things.
pub fn conversion(from: &str, to: &str) -> Option<impl Fn(f64) -> f64 + use<>> {
    let ((from, origin), (to, same)) = (time(from)?, time(to)?);
    // Both ratios are whole, so a whole result is exact.
    (origin == same).then_some(move |x| {
        if from < to {
            x / (to / from)
        } else {
            x * (from / to)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_keep_their_sign() {
        let value = |text| Amount::of(text).value(Notation::POINT);
        for text in [
            "-$1,234.50",
            "$-1234.5",
            "($1,234.50)",
            "$ (1,234.50)",
            "-1,234.5 €",
        ] {
            assert_eq!(value(text), Some(-1234.5), "{text}");
        }
        assert_eq!(value("12.5 %"), Some(0.125));
        assert_eq!(
            ["$ -", "R$ 5", "5 US$", "EUR 7"].map(value),
            [0.0, 5.0, 5.0, 7.0].map(Some)
        );
        for text in ["$", "--$5", "(-5)", "$5%", "5 kg", "$inf"] {
            assert_eq!(value(text), None, "{text}");
        }
    }
}
