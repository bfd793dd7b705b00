//! The options that ask for tests and effects.

use clap::Args;
use gradfit::FitOptions;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Statistics")]
pub struct QuestionArgs {
    /// Test each term as a whole, by a refit without it
    #[arg(long)]
    term_tests: bool,
    /// Test a linear hypothesis, such as 'a = b' or 'a = 0, 2*b + c = 1'. May be repeated
    #[arg(long, value_name = "HYPOTHESIS")]
    wald: Vec<String>,
    /// Report each column's average effect on the predicted mean
    #[arg(long)]
    marginal_effects: bool,
}

impl QuestionArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        let options = options
            .term_tests(self.term_tests)
            .marginal_effects(self.marginal_effects);
        self.wald.iter().fold(options, FitOptions::wald)
    }
}
