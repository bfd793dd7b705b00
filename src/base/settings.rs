//! The settings that messages advise, in the words of whichever front end is running.
//!
//! `format!("raise {MAX_ITER}, or use {}", SOLVER.to("auto"))` is all that a message needs. A
//! setting is spelt as the message is made, so finished text is never searched, and a user's own
//! words cannot be taken for one.

use std::fmt;
use std::sync::OnceLock;

/// Something that a user can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting(&'static str);

macro_rules! settings {
    ($($name:ident)*) => {
        $(pub const $name: Setting = Setting(stringify!($name));)*
        pub const ALL: &[Setting] = &[$($name),*];
    };
}

settings! {
    DECIMAL DELIMITER ENCODING HEADER MISSING_MARKERS NAMES SHEET SKIP
    CATEGORICAL EXPOSURE FEATURES FOLD_COLUMN FORMULA GROUP IGNORE IGNORE_CASE KEEP MISSING OFFSET POSITIVE
    ALL_TARGETS REFERENCE TARGET TRIALS WEIGHTS
    FAMILY INTERCEPT L2 MAX_ITER PENALTIES SOLVER STANDARDIZE STD_ERRORS TOL VERIFY
    LEAST_NORM LOWER_BOUNDS PENALTY_FACTORS UPPER_BOUNDS
    BOOTSTRAP CLUSTER COVARIANCE WEIGHT_KIND
    FIRTH LINK POWER THETA
    BACKEND GPU_MEMORY
    COEFFICIENTS_CSV MARGINAL_EFFECTS SAVE SHOW SHOW_ALL TO_JSON
}

/// What a setting is advised to be.
pub enum Value {
    Switch(bool),
    /// One of gradfit's own words or numbers.
    Plain(String),
    /// Users' names or labels.
    Texts(Vec<String>),
}

/// A front end's way of writing a setting, alone or with a value.
pub type Spelling = fn(Setting, Option<Value>) -> String;

static SPELLING: OnceLock<Spelling> = OnceLock::new();

/// Chooses the spelling for the whole process, like a locale. Only the first call counts.
pub fn spell_with(spelling: Spelling) {
    _ = SPELLING.set(spelling);
}

fn neutral(setting: Setting, value: Option<Value>) -> String {
    let name = setting.name();
    match value {
        None => format!("`{name}`"),
        Some(Value::Switch(on)) => format!("`{name}({on})`"),
        Some(Value::Plain(value)) => format!("`{name}({value})`"),
        Some(Value::Texts(texts)) => format!("`{name}({texts:?})`"),
    }
}

impl Setting {
    /// In snake case.
    pub fn name(self) -> String {
        self.0.to_lowercase()
    }

    /// The setting with one of gradfit's own words or numbers.
    pub fn to(self, value: impl ToString) -> String {
        self.spelt(Some(Value::Plain(value.to_string())))
    }

    /// The setting turned on or off.
    pub fn switched(self, on: bool) -> String {
        self.spelt(Some(Value::Switch(on)))
    }

    /// The setting with a list of users' names or labels.
    pub fn listing(self, texts: &[impl ToString]) -> String {
        let texts = texts.iter().map(ToString::to_string).collect();
        self.spelt(Some(Value::Texts(texts)))
    }

    fn spelt(self, value: Option<Value>) -> String {
        SPELLING.get().copied().unwrap_or(neutral)(self, value)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelt(None))
    }
}
