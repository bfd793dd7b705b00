//! Where a fit with fixed effects has got to.

use serde::{Deserialize, Serialize};

use crate::math::line::{LANES, Line};

/// Slopes and effects in the fit's frame, with the projections that sweep the columns.
///
/// `table` has a row for each level, so that one look-up serves them all. Its *lanes* are a
/// projection for each column, then the effect itself, then the *probe*: noise that is swept like
/// a column of zeros, so that what remains of it is a change of the effects that no row notices.
#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    pub slopes: Vec<f64>,
    pub table: Vec<Line>,
}

/// A change of the slopes, and of each level's effect.
#[derive(Clone, Serialize, Deserialize)]
pub struct Move {
    pub slopes: Vec<f64>,
    pub effects: Vec<f64>,
}

impl Point {
    pub fn zero(columns: usize, levels: usize) -> Self {
        Self {
            slopes: vec![0.0; columns],
            table: vec![Line::default(); levels * Self::lines_for(columns)],
        }
    }

    /// The lines in a row of the table.
    pub fn lines_for(columns: usize) -> usize {
        (columns + 2).div_ceil(LANES)
    }

    #[inline]
    pub fn lines(&self) -> usize {
        Self::lines_for(self.slopes.len())
    }

    #[inline]
    pub fn effect_lane(&self) -> usize {
        self.slopes.len()
    }

    pub fn probe_lane(&self) -> usize {
        self.slopes.len() + 1
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        bytemuck::cast_slice(&self.table).chunks_exact(self.lines() * LANES)
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let width = self.lines() * LANES;
        bytemuck::cast_slice_mut(&mut self.table).chunks_exact_mut(width)
    }

    pub fn lane(&self, lane: usize) -> Vec<f64> {
        self.rows().map(|row| row[lane]).collect()
    }

    /// The slopes and the effects, as a move from 0.
    pub fn fitted(&self) -> Move {
        Move {
            slopes: self.slopes.clone(),
            effects: self.lane(self.effect_lane()),
        }
    }

    pub fn return_to(&mut self, fitted: &Move) {
        let lane = self.effect_lane();
        self.slopes.clone_from(&fitted.slopes);
        (self.rows_mut().zip(&fitted.effects)).for_each(|(row, effect)| row[lane] = *effect);
    }

    pub fn advance(&mut self, step: &Move, share: f64) {
        let lane = self.effect_lane();
        (self.slopes.iter_mut().zip(&step.slopes)).for_each(|(slope, by)| *slope += share * by);
        (self.rows_mut().zip(&step.effects)).for_each(|(row, by)| row[lane] += share * by);
    }
}
