//! The target's unit. Where it is arbitrary, a fit takes one in which the target is near 1, so that
//! float32 holds the loss, and the tolerance means the same in any units.

use super::{FitOptions, Summary};
use crate::data::Frame;
use crate::family::Loss;

/// Gives a frame the target's part.
pub fn scale_target(frame: &mut Frame, summary: &Summary, options: &FitOptions) {
    let loss = options.loss();
    if loss.is_quadratic() {
        let target = Frame::of(&summary.target, options.intercept);
        (frame.target_center, frame.target_scale) = (target.center[0], target.scale[0]);
    } else if let Some((of_eta, _)) = loss.powers_of_unit() {
        // A power of 4 and its root both divide without rounding.
        let unit = (2.0 * (0.5 * typical_size(summary, loss).log2()).round()).exp2();
        // Under a log link, only an intercept can take the unit up.
        if unit.is_normal() && (of_eta != 0.0 || options.intercept) {
            frame.target_unit = unit;
            frame.target_scale = unit.powf(of_eta);
            frame.target_center = if of_eta == 0.0 { unit.ln() } else { 0.0 };
        }
    }
}

/// The mean's size, unless targets of both signs cancel in it.
pub fn typical_size(summary: &Summary, loss: Loss) -> f64 {
    let (mean, sd) = (summary.target.mean[0], summary.target.population_sd(0));
    if loss.least_target().0 < 0.0 {
        mean.hypot(sd)
    } else {
        mean
    }
}
