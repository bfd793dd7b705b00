//! The sizes that go with the target's unit.

use super::Plan;
use super::target_unit::typical_size;

impl Plan {
    /// What the frame's objective is multiplied by, to give the user's.
    pub fn loss_unit(&self) -> f64 {
        self.frame.loss_unit(self.options.loss())
    }

    /// What a ridge is multiplied by in the frame, for the sake of the target's unit.
    pub fn stiffness(&self) -> f64 {
        match self.options.loss().powers_of_unit() {
            Some((of_eta, of_loss)) => self.frame.target_unit.powf(2.0 * of_eta - of_loss),
            None => 1.0,
        }
    }

    /// The user's objective, from the one in the frame.
    pub fn in_own_objective(&self, value: f64) -> f64 {
        let (loss, unit) = (self.options.loss(), self.frame.target_unit);
        // Beside the factor, the two losses differ by a term that is linear in the target.
        let at = |mean: f64, y: f64| loss.loss(&[loss.linked(mean)], y, &mut [0.0]);
        let (y, factor) = (self.summary.target.mean[0], self.loss_unit());
        match unit == 1.0 {
            true => value * factor,
            false => at(unit, y) + (value - at(1.0, y / unit)) * factor,
        }
    }

    /// A possible mean that is near the target's own, in the frame.
    pub fn typical_mean(&self) -> f64 {
        let (loss, summary) = (self.options.loss(), &self.summary);
        let mean = match summary.classes[..] {
            [no, yes] => yes / (no + yes),
            _ => summary.target.mean[0],
        };
        let is_possible = loss.is_canonical() || loss.parts().holds(loss.linked(mean));
        let size = typical_size(summary, loss).max(f64::MIN_POSITIVE);
        (if is_possible { mean } else { size }) / self.frame.target_unit
    }

    /// The size of a typical linear predictor, where it is a distance from the end of its range.
    pub fn typical_eta(&self) -> f64 {
        let loss = self.options.loss();
        match loss.has_walls() {
            true => loss.linked(self.typical_mean()).abs(),
            false => 1.0,
        }
    }
}
