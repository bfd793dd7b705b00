//! What a covariance rests on, as JSON, and its matrix and replicates as CSV.

use std::iter::once;

use serde_json::{Value, json};

use crate::io::spreadsheet_safe;
use crate::{Bootstrap, Fit, Inference};

pub(super) fn add_uncertainty(document: &mut Value, fit: &Fit) {
    let inference = fit.report.inference.as_ref();
    document["inference"] = json!(inference.map(inference_json));
}

fn inference_json(inference: &Inference) -> Value {
    let way = |(column, count): &(String, usize)| json!({ "column": column, "count": count });
    json!({
        "weight_kind": inference.weight_kind,
        "observations": inference.observations,
        "set_aside": inference.set_aside,
        "clusters": inference.clusters.iter().map(way).collect::<Value>(),
        "repaired": inference.repaired,
        "bootstrap": inference.bootstrap.as_ref().map(bootstrap_json),
    })
}

fn bootstrap_json(bootstrap: &Bootstrap) -> Value {
    json!({
        "replicates": bootstrap.replicates,
        "seed": bootstrap.seed,
        "separated": bootstrap.separated,
        "incomplete": bootstrap.incomplete,
        "failed": bootstrap.failed,
        "finished_on_cpu": bootstrap.finished_on_cpu,
    })
}

/// The covariance of the parameters that have an estimate, with a row and a column for each.
pub fn covariance_csv(fit: &Fit) -> Option<String> {
    let inference = fit
        .report
        .inference
        .as_ref()
        .filter(|known| known.root.nrows() > 0)?;
    let (matrix, names) = (inference.matrix(), estimated(fit, inference));
    let row = |(i, name): &(usize, String)| {
        (
            name.clone(),
            Vec::from_iter(names.iter().map(|(j, _)| Some(matrix[[*i, *j]]))),
        )
    };
    Some(csv("term", &names, names.iter().map(row)))
}

/// A row for each replicate, which is empty where it does not determine a parameter.
pub fn replicates_csv(fit: &Fit) -> Option<String> {
    let inference = fit.report.inference.as_ref()?;
    let (values, names) = (
        &inference.bootstrap.as_ref()?.values,
        estimated(fit, inference),
    );
    let row = |i: usize| {
        (
            (i + 1).to_string(),
            Vec::from_iter(names.iter().map(|(j, _)| values[[i, *j]])),
        )
    };
    Some(csv("replicate", &names, (0..values.nrows()).map(row)))
}

/// Their places among all the parameters, and their names as cells.
fn estimated(fit: &Fit, inference: &Inference) -> Vec<(usize, String)> {
    let named = |(place, ((output, j), estimate)): (usize, ((usize, usize), &Option<_>))| {
        let term = j
            .checked_sub(1)
            .map_or("(intercept)", |column| &fit.model.feature_names()[column]);
        let name = match fit.model.output_names() {
            Some(outputs) => format!("{}: {term}", outputs[output]),
            None => term.into(),
        };
        estimate
            .as_ref()
            .map(|_| (place, spreadsheet_safe(&name).into_owned()))
    };
    inference
        .estimates
        .indexed_iter()
        .enumerate()
        .filter_map(named)
        .collect()
}

fn csv(
    corner: &str,
    columns: &[(usize, String)],
    rows: impl Iterator<Item = (String, Vec<Option<f64>>)>,
) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Writing rows of one length to memory cannot fail.
    _ = writer.write_record(once(corner).chain(columns.iter().map(|(_, name)| &**name)));
    for (label, values) in rows {
        let cell =
            |value: Option<f64>| value.map_or_else(String::new, |x| format!("{:?}", x + 0.0));
        _ = writer.write_record(once(label).chain(values.into_iter().map(cell)));
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}
