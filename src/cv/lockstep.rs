//! Running several fits side by side, so that one read of the rows serves all their evaluations.
//!
//! Each fit is an ordinary solver on its own thread, with backends that only pass messages. This
//! thread answers them in a fixed order, so the results do not depend on timing.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use crate::backend::remote::{Remote, Reply, Request};
use crate::backend::{Backend, Precision, Query, Sample};
use crate::fit::Backends;
use crate::{Error, Result};

/// The server's end of one fit's connection. A request names the precision of its backend.
struct Line {
    requests: Receiver<(Precision, Request)>,
    replies: Sender<Reply>,
}

/// Calls `work` on every state at once. `between` runs after each shared pass, and may cancel.
pub fn run<S: Send>(
    backends: Backends<'_>,
    states: &mut [S],
    passes: &Cell<f64>,
    between: &mut dyn FnMut() -> Result<()>,
    work: &(dyn Fn(&mut S, Backends<'_>) -> Result<()> + Sync),
) -> Result<()> {
    let search_precision = backends.search.precision();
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
                work(state, backends)
            };
            let worker = thread::Builder::new().spawn_scoped(scope, fit);
            workers.push(
                worker.map_err(|cause| Error::Limit(format!("cannot start a thread: {cause}")))?,
            );
        }
        serve(backends, lines, passes, between)?;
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
        for line in &lines {
            while let Ok((precision, request)) = line.requests.recv() {
                if let Request::Losses(queries, Sample::ALL) = request {
                    waiting.push((line, precision, queries));
                    break;
                }
                if matches!(request, Request::HessianProduct(..)) {
                    between()?;
                }
                passes.update(|passes| passes + 1.0);
                _ = line
                    .replies
                    .send(request.answer(backend(precision), backends.exact)?);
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
