//! The groups of fixed effects and of clusters, from the columns of a table.

use std::cmp::Ordering;

use super::gaps::Rows;
use super::selection::Selection;
use crate::Result;
use crate::data::{Clusters, Groups, cluster_id, rank};
use crate::table::{ColumnView, Names, Reading, Table, truth_value};

/// From here on, float64 gives neighbouring whole numbers the same value.
const EXACT: f64 = (1u64 << 53) as f64;

impl Selection {
    /// Adds the columns that each effect's groups are made of.
    pub fn add_effects(&mut self, effects: &[Vec<String>], names: &Names) -> Result<()> {
        for effect in effects {
            let mut own = Vec::new();
            for name in effect {
                let column = names.find(name, "for a fixed effect")?;
                own.push((self.add((column, Reading::LABELS)), name.clone()));
            }
            self.effects.push(own);
        }
        Ok(())
    }
}

impl Rows {
    /// Drops the rows that lack a value in one of the effects' columns.
    pub fn effects(&mut self, table: &Table, selection: &Selection) -> Result<Vec<Groups>> {
        let mut effects = Vec::new();
        for columns in &selection.effects {
            let mut parts = Vec::new();
            for (column, name) in columns {
                let column = table.column(*column);
                let groups = self.labelled(column, name);
                check_exact(column, &groups)?;
                parts.push(groups);
            }
            effects.push(Groups::crossed(&parts)?);
        }
        Ok(effects)
    }

    /// Likewise for one way of clustering.
    pub fn clusters(&mut self, column: ColumnView<'_>) -> Clusters<'static> {
        let groups = self.labelled(column, &column.name);
        let ids = Vec::from_iter(groups.labels().iter().map(|label| cluster_id(label)));
        let id = |&code: &u32| ids.get(code as usize).copied().unwrap_or(0);
        Clusters {
            name: column.name.clone(),
            ids: groups.codes().iter().map(id).collect(),
        }
    }

    fn labelled(&mut self, column: ColumnView<'_>, name: &str) -> Groups {
        let (cells, live) = (column.cells(), &self.live);
        let is_present =
            |row: usize| live[row] && !(cells[row].is_nan() && column.word(cells[row]).is_none());
        let is_whole =
            |cell: &f64| cell.is_nan() || cell.abs() < EXACT && *cell as i64 as f64 == *cell;
        let is_plain = column.words.is_empty() && cells.iter().all(is_whole);
        // The keys of whole numbers lie close together, and so do those of words.
        let key = |cell: f64| match is_plain {
            true => (cell as i64 as u64) ^ (1 << 63),
            false if cell == 0.0 => 0,
            false => cell.to_bits(),
        };
        let cell = |key: u64| match is_plain {
            true => (key ^ (1 << 63)) as i64 as f64,
            false => f64::from_bits(key),
        };
        let (keys, mut codes) = rank(cells.len(), |row| is_present(row).then(|| key(cells[row])));
        let label = |&key: &u64| match is_plain {
            true => (cell(key) as i64).to_string(),
            false => canonical(column.label(cell(key)).unwrap_or_default()),
        };
        let mut labels = Vec::from_iter(keys.iter().map(label));
        if !is_plain {
            labels = in_order(labels, &mut codes);
        }
        let lacking = (0..codes.len()).filter(|&row| live[row] && codes[row] == Groups::NONE);
        self.drop_rows(column, &Vec::from_iter(lacking), false);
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
