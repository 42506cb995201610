//! The threads of one run or simulation, and the caller's wait for them.

use crate::error::{Error, Result};
use crate::interrupt::{self, Interrupt, InterruptCause, StopFlag};
use crate::math::parallel::flagged_thread_pool;
use rayon::{ThreadPool, ThreadPoolBuildError};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, TryRecvError, channel};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The caller stays awake for this long, since to be woken takes longer than a small step does.
const WAKEFUL: Duration = Duration::from_micros(50);

pub struct WorkerPool {
    threads: ThreadPool,
    flag: Arc<StopFlag>,
    interrupt: Option<Interrupt>,
}

impl WorkerPool {
    pub fn new(threads: usize, interrupt: Option<Interrupt>) -> Result<Self, ThreadPoolBuildError> {
        let flag = Arc::new(StopFlag::default());
        Ok(Self { threads: flagged_thread_pool(threads, flag.clone())?, flag, interrupt })
    }

    /// For brief `work`, which calls no method of a user's.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.threads.install(work)
    }

    /// What `work` returns, unless it is interrupted or abandoned.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let (mut work, mut outcome) = (Some(work), None);
        let wish = self.await_task(&mut || outcome = work.take().and_then(interrupt::catch));
        match wish.or(self.flag.lower()) {
            Some(cause) => Err(Error::interrupted(cause)),
            None => outcome.unwrap_or_else(|| Err(Error::interrupted("a method abandoned it".into()))),
        }
    }

    /// Returns the caller's own reason to stop, if it gave one. The flag may have an earlier cause.
    fn await_task(&self, task: &mut (dyn FnMut() + Send)) -> Option<InterruptCause> {
        let Some(interrupt) = &self.interrupt else {
            self.threads.install(task);
            return None;
        };
        let (sender, ended) = channel::<()>();
        self.threads.in_place_scope(|scope| {
            scope.spawn(move |_| {
                task();
                drop(sender);
            });
            let began = Instant::now();
            while ended.try_recv() == Err(TryRecvError::Empty) && began.elapsed() < WAKEFUL {
                std::thread::yield_now();
            }
            while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Err(cause) = interrupt.poll() {
                    self.flag.raise(cause.to_string().into());
                    return Some(cause);
                }
            }
            None
        })
    }
}
