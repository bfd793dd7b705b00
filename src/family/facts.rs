//! What is known of a family without any arithmetic.

use serde::{Deserialize, Serialize};

use super::link::Link;
use crate::base::settings::Setting;

#[derive(Clone, Copy)]
pub struct Facts {
    /// The family's name, and then any others that users may call it by.
    pub names: &'static [&'static str],
    /// The name as it starts a sentence.
    pub title: &'static str,
    /// The link that it has unless another is chosen.
    pub link: Link,
    /// The formulas that it has under that link.
    pub form: Form,
    /// The setting that shapes its variance, if it has one, and that setting's first value.
    pub parameter: Option<(Setting, f64)>,
    pub target: Target,
    pub dispersion: Dispersion,
    /// What the AIC counts beside the coefficients.
    pub unseen_parameters: usize,
    /// What the exponential of a coefficient is called, under a log link: a heading and a key.
    pub ratio: Option<(&'static str, &'static str)>,
    /// What it means when no finite coefficients are best, if that can happen.
    pub separation: Option<&'static str>,
    /// The spread of a synthetic linear predictor, and its centre in messy data.
    pub synthetic: (f64, f64),
    /// Whether the logarithm of an exposure is a fitting offset. A loss has this from its link.
    pub takes_exposure: bool,
    /// A loss has this from its form.
    pub bend: Bend,
}

impl Facts {
    /// A positive amount, under a log link. The families say how they differ from it.
    pub const AMOUNT: Self = Self {
        names: &[],
        title: "",
        link: Link::Log,
        form: Form::Composed,
        parameter: None,
        target: Target::AtLeast(0.0, "a count cannot be negative"),
        dispersion: Dispersion::Estimated,
        unseen_parameters: 0,
        ratio: Some(("Mean ratio", "mean_ratio")),
        separation: Some("some zeros are separated from the other rows"),
        synthetic: (0.5, -2.0),
        takes_exposure: true,
        bend: Bend::Unbounded,
    };
}

/// The formulas that the kernels run. Each is compiled apart, so all other pairs share the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    Linear,
    Logistic,
    Poisson,
    Multinomial,
    /// A family and a link that are chosen at run time.
    Composed,
}

impl Form {
    /// Whether each class has an output, so that a shift of them all changes nothing.
    #[inline]
    pub fn is_softmax(self) -> bool {
        self == Self::Multinomial
    }

    /// Whether the loss is `(eta - y)² / 2`. Its target can be centred, and can absorb an offset.
    #[inline]
    pub fn is_quadratic(self) -> bool {
        self == Self::Linear
    }

    pub(super) fn bend(self) -> Bend {
        match self {
            Self::Linear => Bend::Constant,
            Self::Logistic | Self::Multinomial => Bend::Bounded,
            Self::Poisson | Self::Composed => Bend::Unbounded,
        }
    }
}

/// What a target holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// Numbers from this one up, and the rule that a smaller one breaks.
    AtLeast(f64, &'static str),
    /// The share of the second of two classes, which a class index is too.
    Share,
    /// A class index. Each class has an output.
    Class,
}

impl Target {
    pub const ANY: Self = Self::AtLeast(f64::MIN, "a target must be a finite number");
}

/// How the curvature depends on the linear predictor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bend {
    /// It is 1, so one Gram matrix describes the whole loss.
    Constant,
    /// It never exceeds `greatest_curvature`.
    Bounded,
    Unbounded,
}

/// What is known of the target's variance about its mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispersion {
    /// It has a factor that the fit estimates, so statistics follow Student's t.
    Estimated,
    /// The mean is assumed to settle it, and the metrics check that.
    Assumed,
    /// The mean does settle it.
    Implied,
}
