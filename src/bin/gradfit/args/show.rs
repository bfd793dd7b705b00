//! The options that choose among the coefficients.

use clap::Args;
use gradfit::Show;

#[derive(Args)]
pub struct ShowArgs {
    /// Show only these terms or coefficients, in this order
    #[arg(long, value_name = "A,B")]
    show: Vec<String>,
    /// Show every coefficient [default: a term with more than 30 is folded]
    #[arg(long, conflicts_with = "show")]
    show_all: bool,
}

impl ShowArgs {
    pub fn choice(&self) -> Show {
        match (self.show_all, self.show.is_empty()) {
            (true, _) => Show::All,
            (false, true) => Show::Main,
            (false, false) => Show::Only(split_names(&self.show)),
        }
    }
}

/// Cuts at commas, except within brackets, as in `poly(age, 3)`, and within backquotes.
pub fn split_names(lists: &[String]) -> Vec<String> {
    let split = |list: &String| {
        let (mut depth, mut is_quoted) = (0usize, false);
        let ends_a_name = |mark: char| {
            match mark {
                '`' => is_quoted = !is_quoted,
                '(' | '[' if !is_quoted => depth += 1,
                ')' | ']' if !is_quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            mark == ',' && depth == 0 && !is_quoted
        };
        Vec::from_iter(list.split(ends_a_name).map(|name| name.trim().to_owned()))
    };
    lists.iter().flat_map(split).collect()
}
