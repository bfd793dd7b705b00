//! The `gradfit` command.

mod args;
mod commands;
mod console;
mod files;
mod plot;
mod progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use gradfit::internal::base::allocator::HugePages;

use crate::commands::{
    compare, cv, devices, effects, fit, paper, predict, rates, score, synth, table, wald,
};
use crate::console::Status;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

const EXAMPLES: &str = "\
Examples:
  gradfit fit votes.csv --target vote -o model.json
  gradfit predict model.json new.csv
  gradfit cv votes.csv --target vote --l1-ratio 1

Exit status: 0 done, 1 error, 2 wrong usage, 3 not converged.";

/// Exact regression fits on any GPU, verified in float64
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Fit(fit::FitArgs),
    Predict(predict::PredictArgs),
    Score(score::ScoreArgs),
    Effects(effects::EffectsArgs),
    Cv(cv::CvArgs),
    Table(table::TableArgs),
    Plot(commands::plot::PlotArgs),
    Wald(wald::WaldArgs),
    Rates(rates::RatesArgs),
    Synth(synth::SynthArgs),
    Compare(compare::CompareArgs),
    Paper(paper::PaperArgs),
    Devices(devices::DevicesArgs),
}

fn main() -> ExitCode {
    gradfit::internal::base::settings::spell_with(args::spelling::as_flag);
    quieten_mesa();
    quieten_caught_panics();
    console::exit(run(Cli::parse().command))
}

/// Outside a desktop session, Mesa's device-selection layer prints errors about a display that
/// gradfit never uses.
fn quieten_mesa() {
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started, so nothing reads the environment meanwhile.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
}

/// A damaged file gets one message, and not the panic of the crate that read it.
fn quieten_caught_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !gradfit::internal::io::catches_panics() {
            print(panic);
        }
    }));
}

fn run(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Fit(args) => fit::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Score(args) => score::run(args),
        Command::Effects(args) => effects::run(args),
        Command::Cv(args) => cv::run(args),
        Command::Table(args) => table::run(args),
        Command::Plot(args) => commands::plot::run(args),
        Command::Wald(args) => wald::run(args),
        Command::Rates(args) => rates::run(args),
        Command::Synth(args) => synth::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Paper(args) => paper::run(args),
        Command::Devices(args) => devices::run(args),
    }
}
