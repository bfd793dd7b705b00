//! `cut()`: numbers as the intervals that they lie in.

use super::series::{Kind, Series, rounded};

pub struct Bins {
    /// In rising order.
    pub breaks: Vec<f64>,
    /// Whether an interval has its upper end, or else its lower.
    pub right: bool,
    /// Whether the outermost end that would be open is closed.
    pub include_lowest: bool,
}

impl Bins {
    /// Such as `(18,25]`, with the fewest digits from `digits` up that tell the breaks apart.
    pub fn labels(&self, digits: usize) -> Vec<String> {
        let with = |digits| Vec::from_iter(self.breaks.iter().map(|&x| general(x, digits)));
        let are_apart = |texts: &Vec<String>| texts.windows(2).all(|pair| pair[0] != pair[1]);
        let ends = (digits..17)
            .map(with)
            .find(are_apart)
            .unwrap_or_else(|| with(17));
        let label = |(place, pair): (usize, &[String])| {
            let is_closed = |outermost| self.include_lowest && place == outermost;
            let open = if !self.right || is_closed(0) {
                '['
            } else {
                '('
            };
            let close = if self.right || is_closed(ends.len() - 2) {
                ']'
            } else {
                ')'
            };
            format!("{open}{},{}{close}", pair[0], pair[1])
        };
        ends.windows(2).enumerate().map(label).collect()
    }

    pub fn sort(&self, numbers: Series, labels: Vec<String>) -> Series {
        let last = self.breaks.len() - 1;
        numbers.map(Kind::Labels(labels), |x| {
            let below = (self.breaks).partition_point(|&end| end < x || !self.right && end == x);
            match below {
                0 if self.include_lowest && x == self.breaks[0] => 0.0,
                _ if self.include_lowest && x == self.breaks[last] => (last - 1) as f64,
                _ if below == 0 || below > last => f64::NAN,
                _ => (below - 1) as f64,
            }
        })
    }
}

/// As C's `%g`.
fn general(number: f64, digits: usize) -> String {
    let short = rounded(number, digits) + 0.0;
    let scientific = format!("{short:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(front, exponent)| Some((front, exponent.parse::<i32>().ok()?))) {
        Some((front, exponent)) if exponent < -4 || exponent >= digits as i32 => {
            format!("{front}e{exponent:+03}")
        }
        _ => short.to_string().replace("inf", "Inf"),
    }
}
