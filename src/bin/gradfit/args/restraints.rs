//! The options that each column may have its own value of: bounds, and factors of the penalty.

use clap::Args;
use gradfit::{FitOptions, PerColumn};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Model")]
pub struct RestraintArgs {
    /// The least that coefficients may be: X for all columns, and COL=X for one
    #[arg(long, value_name = "X,COL=X", value_delimiter = ',', value_parser = entry, allow_hyphen_values = true)]
    lower_bounds: Vec<Entry>,
    /// The most that they may be
    #[arg(long, value_name = "X,COL=X", value_delimiter = ',', value_parser = entry, allow_hyphen_values = true)]
    upper_bounds: Vec<Entry>,
    /// What the penalty of each column is multiplied by; 0 exempts it [default: 1]
    #[arg(long, value_name = "X,COL=X", value_delimiter = ',', value_parser = entry, allow_hyphen_values = true)]
    penalty_factors: Vec<Entry>,
}

/// A value for one column, or for all that are not named.
#[derive(Clone, Debug)]
struct Entry(Option<String>, f64);

impl RestraintArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        options
            .lower_bounds(per_column(&self.lower_bounds))
            .upper_bounds(per_column(&self.upper_bounds))
            .penalty_factors(per_column(&self.penalty_factors))
    }
}

fn entry(text: &str) -> Result<Entry, &'static str> {
    // An indicator's own name has a sign in it too.
    let (name, value) = match text.rsplit_once('=') {
        Some((name, value)) => (Some(name.into()), value),
        None => (None, text),
    };
    let value = value
        .trim()
        .parse()
        .or(Err("give a number, or COL=NUMBER"))?;
    Ok(Entry(name, value))
}

fn per_column(entries: &[Entry]) -> PerColumn {
    let unnamed = entries.iter().filter(|entry| entry.0.is_none());
    let all = match &Vec::from_iter(unnamed.map(|entry| entry.1))[..] {
        [] => PerColumn::default(),
        &[only] => only.into(),
        in_order => in_order.into(),
    };
    entries.iter().fold(all, |values, entry| match entry {
        Entry(Some(name), value) => values.with(name, *value),
        Entry(None, _) => values,
    })
}
