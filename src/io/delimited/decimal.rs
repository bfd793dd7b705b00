//! Short decimals, eight digits at a time.
//!
//! A general parser branches on the sign and on each digit, and in a table of data those branches
//! cannot be predicted. They are most of the time that it takes to read one.

/// The bytes that [`parse`] may look at.
pub const WINDOW: usize = 32;
/// So many digits are an exact float64, and dividing by an exact power of ten rounds correctly.
const MOST_DIGITS: usize = 15;
const POWERS_OF_TEN: [u64; MOST_DIGITS + 2] = {
    let mut powers = [1; MOST_DIGITS + 2];
    let mut k = 1;
    while k < powers.len() {
        powers[k] = 10 * powers[k - 1];
        k += 1;
    }
    powers
};

/// The number of digits from `start`, up to eight, and their value.
#[inline(always)]
fn digits(window: &[u8; WINDOW], start: usize) -> (usize, u64) {
    const BYTES: u64 = 0x0101_0101_0101_0101;
    let word = window[start..].first_chunk().copied().unwrap_or_default();
    let word = u64::from_le_bytes(word) ^ (BYTES * u64::from(b'0'));
    // Adding 118 sets the top bit of every byte above 9.
    let others = (word.wrapping_add(BYTES * 118) | word) & (BYTES * 128);
    let count = others.trailing_zeros() / 8;
    let ones = word.unbounded_shl(64 - 8 * count);
    let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    let eight = (fours * 10_000 + (fours >> 32)) & 0xffff_ffff;
    (count as usize, eight)
}

/// The value and length of a leading `-123.456`, where `mark` is the decimal mark.
/// It may stop inside a longer number, so the caller must check what follows.
#[inline(always)]
pub fn parse(window: &[u8; WINDOW], mark: u8) -> Option<(f64, usize)> {
    let sign = usize::from(window[0] == b'-');
    let (whole_digits, mut mantissa) = digits(window, sign);
    let (mut length, mut places) = (sign + whole_digits, 0);
    if window[length] == mark {
        let (first, second) = (digits(window, length + 1), digits(window, length + 9));
        let second = std::hint::select_unpredictable(first.0 == 8, second, (0, 0));
        places = first.0 + second.0;
        length += 1 + places;
        let fraction = first.1 * POWERS_OF_TEN[second.0] + second.1;
        mantissa = (mantissa.wrapping_mul(POWERS_OF_TEN[places])).wrapping_add(fraction);
    }
    (whole_digits > 0 && whole_digits + places <= MOST_DIGITS).then(|| {
        let size = mantissa as i64 as f64 / POWERS_OF_TEN[places] as i64 as f64;
        (f64::from_bits(size.to_bits() | (sign as u64) << 63), length)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn agrees_with_the_standard_library_to_the_bit(
            number in r"-?[0-9]{1,10}(\.[0-9]{0,18})?",
            after: [u8; WINDOW],
        ) {
            let window = [number.as_bytes(), b",", &after].concat();
            let whole = number.trim_start_matches('-').split('.').next().unwrap();
            let is_short = whole.len() <= 8 && number.matches(char::is_numeric).count() <= 15;
            match parse(window.first_chunk().unwrap(), b'.') {
                Some((value, length)) => {
                    prop_assert_eq!(length == number.len(), is_short);
                    let expected: f64 = number[..length].parse().unwrap();
                    prop_assert_eq!(value.to_bits(), expected.to_bits());
                }
                None => prop_assert!(!is_short),
            }
        }
    }
}
