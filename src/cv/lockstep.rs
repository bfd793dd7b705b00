//! Running several fits side by side, so that one read of the rows serves all their evaluations.
//!
//! Each fit is an ordinary solver on its own thread, with backends that only pass messages. This
//! thread answers them in a fixed order, so the results do not depend on timing.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use crate::backend::remote::{Remote, Reply, Request};
use crate::backend::{Backend, Precision, Query, Sample};
use crate::fit::Backends;
use crate::progress::Observer;
use crate::{Error, Progress, Result};

/// How long a fit may compute by itself before there is a chance to cancel.
const PATIENCE: Duration = Duration::from_millis(50);

/// One fit. Its observer stops it once the whole run has been cancelled.
pub type Work<'w, S> = dyn Fn(&mut S, Backends<'_>, &mut Observer<'_>) -> Result<()> + Sync + 'w;

/// The server's end of one fit's connection. A request names the precision of its backend.
struct Line {
    requests: Receiver<(Precision, Request)>,
    replies: Sender<Reply>,
}

impl Line {
    /// The next request, or `None` once the fit has ended.
    fn receive(
        &self,
        between: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<(Precision, Request)>> {
        loop {
            match self.requests.recv_timeout(PATIENCE) {
                Err(RecvTimeoutError::Timeout) => between()?,
                request => return Ok(request.ok()),
            }
        }
    }
}

/// Calls `work` on every state at once. `between` runs after each shared pass, and may cancel.
pub fn run<S: Send>(
    backends: Backends<'_>,
    states: &mut [S],
    passes: &Cell<f64>,
    between: &mut dyn FnMut() -> Result<()>,
    work: &Work<'_, S>,
) -> Result<()> {
    let search_precision = backends.search.precision();
    let has_ended = &AtomicBool::new(false);
    thread::scope(|scope| {
        let (mut lines, mut workers) = (Vec::new(), Vec::new());
        for state in states {
            let ((ask, requests), (replies, answers)) = (channel(), channel());
            lines.push(Line { requests, replies });
            let fit = move || {
                let (ask, answers) = (&ask, &answers);
                let remote = |precision| Remote {
                    precision,
                    // A closed line means that the server has failed, and it reports why.
                    send: move |request| {
                        ask.send((precision, request))
                            .map_err(|_| Error::Cancelled)?;
                        answers.recv().map_err(|_| Error::Cancelled)
                    },
                };
                let backends = Backends {
                    search: &remote(search_precision),
                    exact: &remote(Precision::Double),
                    device: None,
                };
                let observer = &mut |_: &Progress| match has_ended.load(Relaxed) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                };
                work(state, backends, observer)
            };
            let worker = thread::Builder::new().spawn_scoped(scope, fit);
            workers.push(
                worker.map_err(|cause| Error::Limit(format!("cannot start a thread: {cause}")))?,
            );
        }
        serve(backends, lines, passes, between).inspect_err(|_| has_ended.store(true, Relaxed))?;
        let resume = |panic| std::panic::resume_unwind(panic);
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(resume))
    })
}

fn serve(
    backends: Backends<'_>,
    lines: Vec<Line>,
    passes: &Cell<f64>,
    between: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let backend = |precision| -> &dyn Backend {
        match precision {
            Precision::Half | Precision::Single => backends.search,
            Precision::Double => backends.exact,
        }
    };
    loop {
        let mut waiting: Vec<(&Line, Precision, Vec<Query>)> = Vec::new();
        let mut turns = VecDeque::from_iter(&lines);
        while let Some(line) = turns.pop_front() {
            while let Some((precision, request)) = line.receive(between)? {
                if let Request::Losses(queries, Sample::ALL) = request {
                    waiting.push((line, precision, queries));
                    break;
                }
                let share = match &request {
                    Request::Subset(subset) => {
                        subset.parameters.len() as f64 / subset.query.theta.len() as f64
                    }
                    _ => 1.0,
                };
                passes.update(|passes| passes + share);
                between()?;
                _ = line
                    .replies
                    .send(request.answer(backend(precision), backends.exact)?);
                // The others are served while it factorises. Its products are not interrupted,
                // since a backend keeps the curvature of one fit only.
                if matches!(request, Request::Gram(..) | Request::InterceptCurvature(..)) {
                    turns.push_back(line);
                    break;
                }
            }
        }
        for precision in [Precision::Single, Precision::Double] {
            let batch = || waiting.iter().filter(|entry| entry.1 == precision);
            let queries: Vec<Query> = batch().flat_map(|entry| entry.2.clone()).collect();
            if !queries.is_empty() {
                passes.update(|passes| passes + 1.0);
                let mut sums = backend(precision)
                    .losses(&queries, Sample::ALL)?
                    .into_iter();
                for (line, _, queries) in batch() {
                    _ = line
                        .replies
                        .send(Reply::Losses(sums.by_ref().take(queries.len()).collect()));
                }
            }
        }
        if waiting.is_empty() {
            return Ok(());
        }
        between()?;
    }
}
