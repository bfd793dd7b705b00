//! What the rounds of a fit with fixed effects leave behind.

use crate::DeviceInfo;
use crate::solver::effects::{Course, Found, Removal};
use crate::solver::verify::Verdict;

pub struct Solution {
    pub course: Course,
    /// Each main group's share of the information.
    pub main_shares: Vec<f64>,
    pub searched: Option<Found>,
    pub device: Option<DeviceInfo>,
    pub verdict: Verdict,
}

/// What did not reach the last round.
pub struct Removed {
    pub removal: Removal,
    /// The groups of each effect before the first.
    pub found: Vec<usize>,
    pub separated: usize,
    /// For each column, whether its best slope is infinite.
    pub unbounded: Vec<bool>,
}

impl Removed {
    pub fn rows(&self) -> usize {
        self.removal.alone + self.removal.one_sided + self.separated
    }
}
