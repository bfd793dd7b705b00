//! When two spellings are the same label.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// 1 for `true` and 0 for `false`, in any case.
pub fn truth_value(label: &str) -> Option<f64> {
    let is = |word: &str| word.eq_ignore_ascii_case(label);
    (is("true") || is("false")).then(|| is("true").into())
}

/// The number that a label stands for.
pub fn numeric_value(label: &str) -> Option<f64> {
    let number = label.parse().ok().filter(|x: &f64| x.is_finite());
    number.or_else(|| truth_value(label))
}

/// The same, unless it is so long that another label could round to it.
pub fn exact_value(label: &str) -> Option<u64> {
    let exact = numeric_value(label).filter(|number| number.abs() < 2f64.powi(53));
    exact.map(|number| (number + 0.0).to_bits())
}

/// What is left of a label without its case, the width of its letters and a final period.
pub fn folded(label: &str) -> String {
    let label = label.strip_suffix('.').unwrap_or(label);
    label.nfkc().flat_map(char::to_lowercase).collect()
}

/// Finds text among known labels: as it is spelt, then as a number, so that `+1` finds `1.0`.
pub struct LabelIndex<'l> {
    exact: HashMap<&'l str, usize>,
    /// `None` where two labels have the value.
    numeric: HashMap<u64, Option<usize>>,
    folded: Option<HashMap<String, usize>>,
}

impl<'l> LabelIndex<'l> {
    pub fn new(labels: impl IntoIterator<Item = &'l String>, ignore_case: bool) -> Self {
        let exact: HashMap<_, _> = labels.into_iter().map(String::as_str).zip(0..).collect();
        let mut numeric = HashMap::new();
        for (label, &index) in &exact {
            if let Some(value) = exact_value(label) {
                let entry = numeric.entry(value).and_modify(|shared| *shared = None);
                entry.or_insert(Some(index));
            }
        }
        let fold = || exact.iter().map(|(l, &index)| (folded(l), index)).collect();
        Self {
            folded: ignore_case.then(fold),
            numeric,
            exact,
        }
    }

    /// Where labels are text, `3.10` must not find `3.1`.
    pub fn spelt_exactly(mut self, exactly: bool) -> Self {
        self.numeric
            .retain(|&bits, _| !exactly || f64::from_bits(bits).fract() == 0.0);
        self
    }

    pub fn find(&self, text: &str) -> Option<usize> {
        (self.exact.get(text).copied())
            .or_else(|| *self.numeric.get(&exact_value(text)?)?)
            .or_else(|| self.folded.as_ref()?.get(&folded(text)).copied())
    }
}
