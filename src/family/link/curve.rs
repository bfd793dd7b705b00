//! What a link has to say.

/// A function of the linear predictor, with its first and second derivatives.
pub type Derivatives = [f64; 3];

/// The means that a link suits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Means {
    Shares,
    Amounts,
    Both,
}

pub struct LinkFacts {
    /// The WGSL twin of [`Curve::log_mean`] and [`Curve::log_rest`].
    pub shader: &'static str,
    pub means: Means,
    /// The power of the mean that the linear predictor is, with 0 for the logarithm.
    pub power: Option<f64>,
    /// What the exponential of a coefficient is called in a model of shares: a heading and a key.
    pub ratio_of_shares: Option<(&'static str, &'static str)>,
    /// Whether the logarithm of an exposure is a fitting offset.
    pub takes_exposure: bool,
}

/// The way from a mean to its linear predictor, and back.
pub trait Curve {
    fn facts(&self) -> LinkFacts;

    /// The linear predictor of a mean. At a mean of 0 or of 1, it is the limit there.
    fn eta(&self, mean: f64) -> f64;

    fn mean(&self, eta: f64) -> Derivatives;

    /// The logarithm of the mean's size. A link whose mean can underflow has its own.
    fn log_mean(&self, eta: f64) -> Derivatives {
        logarithm(self.mean(eta))
    }

    /// The logarithm of one less the mean, for a share.
    fn log_rest(&self, eta: f64) -> Derivatives {
        let [mean, slope, bend] = self.mean(eta);
        logarithm([1.0 - mean, -slope, -bend])
    }
}

fn logarithm([value, slope, bend]: Derivatives) -> Derivatives {
    let rate = slope / value;
    [value.abs().ln(), rate, bend / value - rate * rate]
}

/// The derivatives of `f(-eta)`, from those of `f` at `-eta`.
pub fn mirrored([value, slope, bend]: Derivatives) -> Derivatives {
    [value, -slope, bend]
}
