//! Results as text: JSON for programs, summaries for people, CSV for spreadsheets.

mod arrangement;
mod cells;
mod coefficients;
mod effects;
mod family;
mod findings;
mod json;
mod number;
mod references;
mod section;
mod side_by_side;
mod summary;
mod table;
mod text;
mod uncertainty;

pub use arrangement::Show;
pub use cells::{model_title, outcome, ratio_names};
pub use findings::wald_table;
pub use json::{Tables, cv_document, cv_json, fit_document, fit_json, metrics_json, render_json};
pub use number::{count, counted, duration, short, significant};
pub use side_by_side::{Entry, ModelTable, TableFormat};
pub use summary::{cv_summary, describe_device, fit_summary, metric_label, targets_table};
pub use table::{Align, Table, facts};
pub use text::{harmless, shorten};
pub use uncertainty::{covariance_csv, replicates_csv};

use crate::{CvFit, Fit, Metrics, Result, Warning};

impl Fit {
    /// The report as JSON, with the keys of `gradfit fit --json`.
    pub fn to_json(&self) -> String {
        render_json(fit_json(self))
    }

    /// The report for people: how the fit went, the coefficients, the metrics and any warnings.
    pub fn summary(&self) -> String {
        with_warnings(fit_summary(self, &[], &Show::Main), &self.report.warnings)
    }

    /// The same, with a choice of the coefficients.
    pub fn summary_of(&self, show: &Show) -> Result<String> {
        show.check(&[&self.model])?;
        Ok(with_warnings(
            fit_summary(self, &[], show),
            &self.report.warnings,
        ))
    }

    /// The summary as a fragment of HTML, for a notebook or a page.
    pub fn to_html(&self) -> String {
        summary::fit_html(self)
    }

    /// Every coefficient as a row of CSV, with its standard error, test and interval where those
    /// were asked for, and its odds or rate ratio where the family has one.
    pub fn coefficients_csv(&self) -> String {
        coefficients::csv(self)
    }
}

impl CvFit {
    /// The scores and the final fit as JSON, with the keys of `gradfit cv --json`.
    pub fn to_json(&self) -> String {
        render_json(cv_json(self))
    }

    /// The score of each penalty, then the summary of the fit at the best.
    pub fn summary(&self) -> String {
        with_warnings(
            cv_summary(self, &[], &Show::Main),
            &self.fit.report.warnings,
        )
    }
}

impl Metrics {
    /// The scores that apply, as a JSON object.
    pub fn to_json(&self) -> String {
        render_json(metrics_json(self))
    }

    /// The scores that apply, one a line.
    pub fn summary(&self) -> String {
        summary::metrics_table(&[("", self)]).render()
    }
}

fn with_warnings(mut summary: String, warnings: &[Warning]) -> String {
    for warning in warnings {
        summary += &format!("\nWarning: {}\n", harmless(&warning.message));
    }
    summary
}
