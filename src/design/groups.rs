//! The groups of fixed effects and of clusters, from the columns of a table.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use super::gaps::Rows;
use super::levels::case_clash;
use super::selection::Selection;
use crate::data::{Clusters, Groups, cluster_id, rank};
use crate::math::simd::all;
use crate::table::{ColumnView, Names, Reading, Table, truth_value};
use crate::{Result, Warning};

/// From here on, float64 gives neighbouring whole numbers the same value.
const EXACT: f64 = (1u64 << 53) as f64;
/// Adding this rounds a smaller number to a whole one, and gives neighbours neighbouring bits.
const SHIFT: f64 = (3u64 << 51) as f64;

impl Selection {
    /// Adds the columns that each effect's groups are made of.
    pub fn add_effects(&mut self, effects: &[Vec<String>], names: &Names) -> Result<()> {
        for effect in effects {
            let mut own = Vec::new();
            for name in effect {
                let column = names.find(name, "for a fixed effect")?;
                own.push((self.add_key(column), name.clone()));
            }
            self.effects.push(own);
        }
        Ok(())
    }

    /// An effect is often a cluster too, and is then read once.
    fn add_key(&mut self, column: usize) -> usize {
        let of_effects = self.effects.iter().flatten().map(|(index, _)| index);
        let mut keys = self.clusters.iter().chain(of_effects).copied();
        let known = keys.find(|&index| self.wanted[index].0 == column);
        known.unwrap_or_else(|| self.add((column, Reading::LABELS)))
    }
}

impl Rows {
    /// The fixed effects, and each way of clustering by these columns. Drops the rows that lack a
    /// value in any.
    pub fn effects_and_clusters(
        &mut self,
        table: &Table,
        selection: &Selection,
        ways: &[usize],
    ) -> Result<(Vec<Groups>, Vec<Clusters<'static>>)> {
        let mut known = HashMap::new();
        let mut groups_of = |index: usize, name: &str| {
            let groups = known.entry(index);
            Groups::clone(groups.or_insert_with(|| self.labelled(table.column(index), name)))
        };
        let mut effects = Vec::new();
        for columns in &selection.effects {
            let mut parts = Vec::new();
            for (index, name) in columns {
                let groups = groups_of(*index, name);
                check_exact(table.column(*index), &groups)?;
                parts.push(groups);
            }
            effects.push(Groups::crossed(&parts)?);
        }
        let clusters = |&index: &usize| {
            let name = table.column(index).name.clone();
            let groups = groups_of(index, &name);
            let ids = Vec::from_iter(groups.labels().iter().map(|label| cluster_id(label)));
            let id = |&code: &u32| ids.get(code as usize).copied().unwrap_or(0);
            let ids = groups.codes().iter().map(id).collect();
            Clusters { name, ids }
        };
        Ok((effects, ways.iter().map(clusters).collect()))
    }

    /// Warns of keys of effects and clusters that differ only as `Yes` and `yes` do.
    pub fn about_keys(&self, table: &Table, selection: &Selection) -> Vec<Warning> {
        let of_effects = selection.effects.iter().flatten().map(|(index, _)| index);
        let keys = BTreeSet::from_iter(of_effects.chain(&selection.clusters));
        let clash = |&index: &usize| {
            let column = Some(table.column(index)).filter(|own| !own.words.is_empty())?;
            let (row, both) = case_clash(column, &column.distinct(&self.live).values)?;
            let note = format!("{both}; they are two groups, so spell them alike if they are one");
            Some(Warning::input(column.remark(row, &note)))
        };
        keys.into_iter().filter_map(clash).collect()
    }

    fn labelled(&mut self, column: ColumnView<'_>, name: &str) -> Groups {
        let (cells, live) = (column.cells(), &self.live);
        let is_present =
            |row: usize| live[row] && !(cells[row].is_nan() && column.word(cells[row]).is_none());
        let is_whole =
            |cell: f64| cell.is_nan() | (cell.abs() < SHIFT / 3.0) & (cell + SHIFT - SHIFT == cell);
        let are_whole = |cells: &[f64]| all(cells, is_whole);
        let is_plain = column.words.is_empty() && cells.par_chunks(1 << 14).all(are_whole);
        // The keys of whole numbers lie close together, and so do those of words.
        let key = |cell: f64| match is_plain {
            true => (cell + SHIFT).to_bits(),
            false if cell == 0.0 => 0,
            false => cell.to_bits(),
        };
        let cell = |key: u64| match is_plain {
            true => f64::from_bits(key) - SHIFT,
            false => f64::from_bits(key),
        };
        let (keys, mut codes) = rank(cells.len(), |row| is_present(row).then(|| key(cells[row])));
        let label = |&key: &u64| match is_plain {
            true => (cell(key) as i64).to_string(),
            false => canonical(column.label(cell(key)).unwrap_or_default()),
        };
        let mut labels: Vec<_> = keys.par_iter().with_min_len(1 << 12).map(label).collect();
        if !is_plain {
            labels = in_order(labels, &mut codes);
        }
        if codes.contains(&Groups::NONE) {
            let lacking = (0..codes.len()).filter(|&row| live[row] && codes[row] == Groups::NONE);
            self.drop_rows(column, &Vec::from_iter(lacking), false);
        }
        Groups::coded(name.into(), labels.into(), codes)
    }
}

/// Refuses a number that several keys may have been rounded to.
fn check_exact(column: ColumnView<'_>, groups: &Groups) -> Result<()> {
    // Such a number has 16 digits or more, so the cells seldom need a look.
    let rows = if groups.labels().iter().any(|label| label.len() >= 16) {
        groups.codes()
    } else {
        &[]
    };
    let is_inexact = |&row: &usize| rows[row] != Groups::NONE && column.cell(row).abs() >= EXACT;
    let fault = "holds a number too large to tell from its neighbours; store it as text";
    (0..rows.len())
        .find(is_inexact)
        .map_or(Ok(()), |row| Err(column.error(row, fault)))
}

/// One spelling for what files and data frames write differently: `12.0` is `12`, and `TRUE` is `1`.
fn canonical(mut label: String) -> String {
    if let Some(truth) = truth_value(&label) {
        return truth.to_string();
    }
    let whole = label
        .strip_suffix(".0")
        .filter(|whole| whole.parse::<i64>().is_ok());
    label.truncate(whole.map_or(label.len(), str::len));
    label
}

/// Whole numbers by value, and then other labels by their bytes.
pub fn label_order(a: &str, b: &str) -> Ordering {
    let key = |label: &str| label.parse::<i64>().map_or((1, 0), |whole| (0, whole));
    key(a).cmp(&key(b)).then_with(|| a.cmp(b))
}

/// Sorts the labels and removes repeats, and renumbers the codes to match.
fn in_order(labels: Vec<String>, codes: &mut [u32]) -> Vec<String> {
    let mut entries = Vec::from_iter(labels.into_iter().zip(0..));
    entries.sort_unstable_by(|a, b| label_order(&a.0, &b.0));
    let (mut sorted, mut places) = (Vec::new(), vec![0; entries.len()]);
    for (label, code) in entries {
        sorted.extend((sorted.last() != Some(&label)).then_some(label));
        places[code] = sorted.len() as u32 - 1;
    }
    for code in codes.iter_mut().filter(|code| **code != Groups::NONE) {
        *code = places[*code as usize];
    }
    sorted
}
