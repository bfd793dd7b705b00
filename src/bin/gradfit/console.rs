//! Standard output for results, standard error for everything else, and the exit status.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use gradfit::internal::output::{harmless, render_json};
use gradfit::{Error, Warning};

/// How a command that has a result ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done,
    NotConverged,
}

/// Writes a result. A reader that has gone, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn print_json(document: serde_json::Value) -> anyhow::Result<()> {
    print(&(render_json(document) + "\n"))
}

pub fn warn(warnings: &[Warning]) {
    for warning in warnings {
        say("warning", &warning.message);
    }
}

/// Writes `label: message` to standard error.
pub fn say(label: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(harmless).collect();
    // With standard error closed there is nobody left to tell.
    _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n"));
}

/// An error that exits as wrong usage.
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Error::Options(message.into()).into()
}

pub fn exit(outcome: anyhow::Result<Status>) -> ExitCode {
    match outcome {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::NotConverged) => ExitCode::from(3),
        Err(error) => {
            say("error", &format!("{error:#}"));
            match error.downcast_ref() {
                Some(Error::Options(_)) => ExitCode::from(2),
                _ => ExitCode::FAILURE,
            }
        }
    }
}
