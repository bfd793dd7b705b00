//! Numbers as people like to read them.

/// `value` to `digits` significant digits, with an exponent only where it is very large or small.
/// Digits before the point are never rounded away.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let after_first = digits.saturating_sub(1);
    let scientific = format!("{value:.after_first$e}");
    // Taking the exponent after rounding keeps 9.9999 from gaining a digit.
    let exponent = scientific.split_once('e').map(|(_, e)| e.parse::<i32>());
    match exponent {
        Some(Ok(exponent @ -4..=10)) => {
            let decimals = after_first.saturating_add_signed(-exponent as isize);
            format!("{value:.decimals$}")
        }
        _ => scientific,
    }
}

/// The same without trailing zeros, for settings and for numbers in sentences.
pub fn short(value: f64, digits: usize) -> String {
    let text = significant(value, digits);
    let (mantissa, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if mantissa.contains('.') {
        mantissa
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
            + exponent
    } else {
        text
    }
}

/// A whole number with commas between its thousands.
pub fn count(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// "1 row" or "2 rows".
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", count(number))
}

/// Seconds, in the unit that suits them.
pub fn duration(seconds: f64) -> String {
    if seconds < 1.0 {
        format!("{} ms", short(seconds * 1e3, 2))
    } else {
        format!("{} s", short(seconds, 3))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_significant_at_every_size() {
        let cases = [
            (340412.6595, "340413"),
            (-16.378743, "-16.38"),
            (0.000123456, "0.0001235"),
            (1.23456e-5, "1.235e-5"),
            (9.99996, "10.00"),
            (6.5e15, "6.500e15"),
            (-0.0, "0"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "NaN"),
        ];
        for (value, expected) in cases {
            assert_eq!(significant(value, 4), expected);
        }
    }

    #[test]
    fn short_numbers_drop_only_zeros_after_the_point() {
        let shown = [100.0, 0.3, 1e-10, 2.5e20].map(|value| short(value, 3));
        assert_eq!(shown, ["100", "0.3", "1e-10", "2.5e20"]);
    }

    #[test]
    fn counts_are_grouped() {
        assert_eq!(counted(1, "row"), "1 row");
        assert_eq!(counted(1_002_030, "row"), "1,002,030 rows");
    }
}
