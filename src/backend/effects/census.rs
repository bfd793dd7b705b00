//! What must be known of the rows to tell which groups carry no information.

use std::borrow::Cow;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::backend::cpu;
use crate::data::{Features, Frame, Response};
use crate::family::Loss;

/// Rows, or sets of rows that share all their groups and whose targets lean the same way.
#[derive(Default, Serialize, Deserialize)]
pub struct Census<'c> {
    /// For each effect, the group of each entry.
    pub codes: Vec<Cow<'c, [u32]>>,
    /// Of the bits below. An entry with none plays no part.
    pub marks: Vec<u8>,
    /// The rows behind each entry. Empty where that is always 1.
    pub rows: Vec<u32>,
    /// The rows that an [`Escape`] has taken.
    pub separated: usize,
}

/// A change of the parameters, in the data's units, along which the fit of some rows improves for
/// ever while no other row's changes. Those rows gain at least 1.
#[derive(Clone, Serialize, Deserialize)]
pub struct Escape {
    /// One row, the intercept first.
    pub theta: Array2<f64>,
    /// For each effect and group. NaN for a group that was no longer in the fit.
    pub effects: Vec<Vec<f64>>,
}

/// Which rows are fitted: those that no escape takes, and whose groups are all kept.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    pub escapes: Vec<Escape>,
    /// For each effect and group.
    pub groups: Vec<Vec<bool>>,
}

impl<'c> Census<'c> {
    /// Its loss stops falling as its linear predictor rises.
    pub const RESISTS_RISE: u8 = 1;
    pub const RESISTS_FALL: u8 = 2;
    /// It stands for more than one observation.
    pub const SEVERAL: u8 = 4;

    pub fn take(
        features: &'c Features<'_>,
        response: &Response<'_>,
        loss: Loss,
        escapes: &[Escape],
    ) -> Self {
        let can_lean = loss.facts().separation.is_some();
        let mark = |row: usize| {
            let resists =
                |way| !can_lean || loss.margin_range(&[way], response.target[row]).0 < 0.0;
            match response.weight(row) > 0.0 {
                true => {
                    (Self::RESISTS_RISE * u8::from(resists(1.0)))
                        | (Self::RESISTS_FALL * u8::from(resists(-1.0)))
                        | (Self::SEVERAL * u8::from(response.count(row) > 1.0))
                }
                false => 0,
            }
        };
        let all = (0..features.rows()).into_par_iter().with_min_len(1 << 14);
        let mut census = Self {
            codes: Vec::from_iter(features.groups().iter().map(|own| own.codes().into())),
            marks: all.map(mark).collect(),
            ..Self::default()
        };
        for row in escapes
            .iter()
            .flat_map(|way| way.rows(features, response, loss))
        {
            census.separated += usize::from(std::mem::take(&mut census.marks[row]) != 0);
        }
        census
    }

    /// Adds the entries of other rows. Both must count their rows.
    pub fn merge(&mut self, other: Census<'_>) {
        for (all, more) in self.codes.iter_mut().zip(&other.codes) {
            all.to_mut().extend_from_slice(more);
        }
        self.marks.extend(other.marks);
        self.rows.extend(other.rows);
        self.separated += other.separated;
    }
}

impl Escape {
    fn rows(&self, features: &Features<'_>, response: &Response<'_>, loss: Loss) -> Vec<usize> {
        let changes = cpu::predict(features, &Frame::identity(features.columns()), &self.theta);
        let gains = |&row: &usize| {
            let effects = features.groups().iter().zip(&self.effects);
            let shift: f64 = effects.map(|(own, by)| by[own.codes()[row] as usize]).sum();
            let change = changes[[row, 0]] + shift;
            loss.margin_range(&[change], response.target[row]).0 >= 1.0
        };
        response.used_rows().filter(gains).collect()
    }
}

impl Kept {
    /// The response's weights, with 0 for the rows that are not kept. `None` if that is no change.
    pub fn weights(
        &self,
        features: &Features<'_>,
        response: &Response<'_>,
        loss: Loss,
    ) -> Option<Vec<f64>> {
        let pairs = features.groups().iter().zip(&self.groups);
        let thinned = Vec::from_iter(pairs.filter(|(_, kept)| kept.contains(&false)));
        if thinned.is_empty() && self.escapes.is_empty() {
            return None;
        }
        let weight = |row: usize| {
            let is_kept = || (thinned.iter()).all(|(own, kept)| kept[own.codes()[row] as usize]);
            Some(response.weight(row)).filter(|&weight| weight > 0.0 && is_kept())
        };
        let all = (0..features.rows()).into_par_iter().with_min_len(1 << 14);
        let mut weights: Vec<f64> = all.map(|row| weight(row).unwrap_or(0.0)).collect();
        for row in (self.escapes.iter()).flat_map(|way| way.rows(features, response, loss)) {
            weights[row] = 0.0;
        }
        Some(weights)
    }
}
