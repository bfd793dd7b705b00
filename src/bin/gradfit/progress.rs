//! A progress bar on standard error. It appears only on a terminal, and only once work has lasted.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use gradfit::internal::output::{harmless, significant};
use gradfit::{Progress, Stage};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const QUIET_START: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// Dropping it clears its line, so drop it before printing.
pub struct Bar {
    bar: ProgressBar,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Bar {
    pub fn start(message: &str) -> Self {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden());
        let (keep_ticking, stopped) = mpsc::channel();
        let shown = bar.clone();
        let thread = thread::Builder::new().spawn(move || {
            let lasts = |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if lasts(QUIET_START) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while lasts(TICK) {
                    shown.tick();
                }
            }
        });
        let ticker = thread.ok().map(|thread| (keep_ticking, thread));
        let bar = Self { bar, ticker };
        bar.show(message, 0, None);
        bar
    }

    /// Shows a bar where the total is known, and a spinner where it is not.
    pub fn show(&self, message: &str, done: usize, total: Option<usize>) {
        let total = total.map(|total| total as u64);
        if total != self.bar.length() || done == 0 {
            let template = match total {
                Some(_) => "{spinner} {elapsed} [{bar:24}] {human_pos}/{human_len} {wide_msg}",
                None => "{spinner} {elapsed} {wide_msg}",
            };
            if let Ok(style) = ProgressStyle::with_template(template) {
                self.bar.set_style(style.progress_chars("=> "));
            }
            match total {
                Some(total) => self.bar.set_length(total),
                None => self.bar.unset_length(),
            }
        }
        self.bar.set_position(done as u64);
        self.bar.set_message(harmless(message));
    }

    /// The observer of a fit: `options.fit_observed(data, response, |step| bar.observe(step))`.
    pub fn observe(&self, progress: &Progress) -> ControlFlow<()> {
        let mut message = match progress.stage {
            Stage::Prepare => "measuring the columns".into(),
            Stage::Upload => "uploading".into(),
            Stage::Verify => "verifying in float64".into(),
            Stage::Path => "cross-validating".into(),
            _ if progress.total.is_some() => "fitting".into(),
            _ => format!("fitting, iteration {}", progress.done),
        };
        if let Some(objective) = progress.objective {
            message += &format!(", objective {}", significant(objective, 8));
        }
        self.show(&message, progress.done, progress.total);
        ControlFlow::Continue(())
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((keep_ticking, thread)) = self.ticker.take() {
            drop(keep_ticking);
            _ = thread.join();
        }
        self.bar.finish_and_clear();
    }
}
