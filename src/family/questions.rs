//! What follows from a family's facts.

use std::fmt;
use std::str::FromStr;

use super::description::{Bend, Target};
use super::list::{Family, Loss};
use crate::Error;

impl Family {
    /// Whether the target is a class label.
    pub fn has_classes(self) -> bool {
        self.loss().has_classes()
    }

    /// The family under its usual link.
    #[doc(hidden)]
    pub const fn loss(self) -> Loss {
        self.losses()[0]
    }
}

impl Loss {
    pub fn has_classes(self) -> bool {
        self.is_binary() || self.is_softmax()
    }

    /// Whether one output tells two classes apart.
    pub fn is_binary(self) -> bool {
        self.facts().target == Target::Share
    }

    /// Whether each class has an output, so that a shift of them all changes nothing.
    pub fn is_softmax(self) -> bool {
        self.facts().target == Target::Class
    }

    /// Whether the loss is `(eta - y)² / 2`. Its target can be scaled, and can absorb an offset.
    #[inline]
    pub fn is_quadratic(self) -> bool {
        self.facts().bend == Bend::Constant
    }

    pub fn outputs(self, classes: usize) -> usize {
        if self.is_softmax() { classes } else { 1 }
    }

    /// The least target, and the rule that a smaller one breaks. Labels may be any numbers.
    pub fn least_target(self) -> (f64, &'static str) {
        match self.facts().target {
            Target::AtLeast(least, rule) => (least, rule),
            Target::Share | Target::Class => (f64::MIN, ""),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.facts().names[0])
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.loss().fmt(f)
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_called = |family: &&Self| family.loss().facts().names.contains(&name);
        Self::ALL.iter().find(is_called).copied().ok_or_else(|| {
            let mut known: Vec<String> = Self::ALL.iter().map(Self::to_string).collect();
            let (last, others) = (known.pop().unwrap_or_default(), known.join(", "));
            Error::Options(format!(
                "no family is called {name:?}; use {others} or {last}"
            ))
        })
    }
}
