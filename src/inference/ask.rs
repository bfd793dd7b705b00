//! Each [`Inquiry`] as a function.

use ndarray::Array2;

use crate::Result;
use crate::backend::ExactBackend;
use crate::backend::inquiry::{
    ClusterKeys, Finding, Inquiry, RowTotals, Terms, Unit, UnitSums, Ways,
};
use crate::backend::remote::wrong_reply;

pub fn totals(rows: &dyn ExactBackend, theta: Option<Array2<f64>>) -> Result<RowTotals> {
    match rows.inquire(&Inquiry::Totals(theta))? {
        Finding::Totals(totals) => Ok(totals),
        _ => Err(wrong_reply()),
    }
}

/// Clusters as units. Those that lie within one partition then never leave it.
pub fn clusters(rows: &dyn ExactBackend, ways: Ways) -> Result<Unit> {
    if rows.holds_all_rows() {
        return Ok(Unit::Cluster(ways, Vec::new()));
    }
    Ok(Unit::Cluster(ways, keys(rows, ways)?.spanning))
}

pub fn keys(rows: &dyn ExactBackend, ways: Ways) -> Result<ClusterKeys> {
    match rows.inquire(&Inquiry::Clusters(ways))? {
        Finding::Clusters(keys) => Ok(keys),
        _ => Err(wrong_reply()),
    }
}

pub fn independent(rows: &dyn ExactBackend, columns: &[usize], salts: &[u32]) -> Result<Vec<bool>> {
    match rows.inquire(&Inquiry::Independent(columns.to_vec(), salts.to_vec()))? {
        Finding::Independent(are_shown) if are_shown.len() == salts.len() => Ok(are_shown),
        _ => Err(wrong_reply()),
    }
}

/// The sums over all units, with none left open.
pub fn sums(rows: &dyn ExactBackend, terms: &Terms, unit: Unit) -> Result<UnitSums> {
    match rows.inquire(&Inquiry::Units(terms.clone(), unit))? {
        Finding::Units(mut sums) => {
            sums.close(&[]);
            Ok(sums)
        }
        _ => Err(wrong_reply()),
    }
}
