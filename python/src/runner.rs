//! Running the library without the GIL, while the calling thread listens for Ctrl-C.

use std::borrow::Borrow;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gradfit::{Error, Progress};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::exception;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// Drivers compile shaders on the calling thread, and expect a main thread's stack.
const STACK_BYTES: usize = 8 << 20;
const MOST_IDLE_POOLS: usize = 16;

struct Pool {
    threads: ThreadPool,
    /// The number of threads that was asked for.
    size: Option<usize>,
    process: u32,
}

/// Rayon's global pool is never used, since it cannot be replaced after a fork. Each call has a
/// pool to itself: in a shared one, a thread that waits inside one fit would start another.
static IDLE_POOLS: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

/// Taken only with the GIL, which `os.fork` holds too, so no child finds it locked.
fn idle_pools(_: Python<'_>) -> MutexGuard<'static, Vec<Pool>> {
    IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_pool(py: Python<'_>, size: Option<usize>) -> PyResult<Pool> {
    let mut idle = idle_pools(py);
    let process = std::process::id();
    // A fork leaves the parent's threads behind, and even waking them to end might hang.
    idle.extract_if(.., |pool| pool.process != process)
        .for_each(std::mem::forget);
    if let Some(index) = idle.iter().rposition(|pool| pool.size == size) {
        return Ok(idle.remove(index));
    }
    let builder = ThreadPoolBuilder::new()
        .num_threads(size.unwrap_or(0))
        .stack_size(STACK_BYTES)
        .thread_name(|index| format!("gradfit-{index}"));
    match builder.build() {
        Ok(threads) => Ok(Pool {
            threads,
            size,
            process,
        }),
        Err(cause) => Err(PyRuntimeError::new_err(format!(
            "cannot start threads ({cause}); lower n_jobs"
        ))),
    }
}

fn return_pool(py: Python<'_>, pool: Pool) {
    let mut idle = idle_pools(py);
    if idle.len() == MOST_IDLE_POOLS {
        idle.remove(0);
    }
    idle.push(pool);
}

type Errand<'e> = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send + 'e>;

/// The work's line to the thread that called it.
pub struct Caller<'e> {
    errands: Sender<Errand<'e>>,
    cancelled: Arc<AtomicBool>,
}

impl<'e> Caller<'e> {
    /// An observer that cancels once Python has raised an exception.
    pub fn observer(&self) -> impl Fn(&Progress) -> ControlFlow<()> {
        |_| match self.cancelled.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    /// Runs Python code on the calling thread. If it raises, so does the whole call.
    pub fn ask<T: Send + 'e>(
        &self,
        question: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'e,
    ) -> gradfit::Result<T> {
        let (reply, answer) = mpsc::channel();
        _ = self.errands.send(Box::new(move |py| {
            _ = reply.send(question(py)?);
            Ok(())
        }));
        answer.recv().map_err(|_| Error::Cancelled)
    }

    /// Has Python's `exchange` give a call to every partition.
    pub fn carry<'c, X: Borrow<Py<PyAny>> + Clone + Send + 'e>(
        &'c self,
        exchange: X,
    ) -> impl Fn(Vec<u8>) -> gradfit::Result<Vec<Vec<u8>>> + use<'c, 'e, X> {
        move |call| {
            let exchange = exchange.clone();
            self.ask(move |py| {
                let answers = exchange.borrow().bind(py).call1((call,))?;
                let answers: Vec<PyBackedBytes> = answers.extract()?;
                Ok(answers.iter().map(|answer| answer.to_vec()).collect())
            })
        }
    }
}

/// Runs `work` on `threads` threads, or on one a core.
pub fn run<'w, T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Caller<'w>) -> gradfit::Result<T> + Send,
) -> PyResult<T> {
    let pool = take_pool(py, threads)?;
    let mut result = Err(Error::Cancelled);
    let served = py.detach(|| {
        let (errands, inbox) = mpsc::channel();
        let cancelled = Arc::new(AtomicBool::new(false));
        let caller = Caller {
            errands,
            cancelled: cancelled.clone(),
        };
        pool.threads.in_place_scope(|scope| {
            // The caller is dropped when the work ends or panics, which ends the serving.
            scope.spawn(|_| result = work(&{ caller }));
            serve(inbox).inspect_err(|_| cancelled.store(true, Ordering::Relaxed))
        })
    });
    return_pool(py, pool);
    served?;
    result.map_err(exception)
}

/// Python runs signal handlers only on its main thread, so that thread waits here for the work.
fn serve(inbox: Receiver<Errand<'_>>) -> PyResult<()> {
    loop {
        match inbox.recv_timeout(SIGNAL_INTERVAL) {
            Ok(errand) => Python::attach(errand)?,
            Err(RecvTimeoutError::Timeout) => {
                Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()))?;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
