//! Ending work that is under way: at the caller's wish, or because a user's own method cannot go on.
//!
//! A study takes a failed step as a finding, and stores it. An interruption must leave no such trace, so it is no
//! `Err`: it unwinds the stack, as Salsa's cancellation does, from a few points at which every state is whole.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// Why some work was ended. It becomes the `source` of the error.
pub type InterruptCause = Box<dyn std::error::Error + Send + Sync>;

/// Lets a caller end long work, as on Ctrl-C. Give it to [`Options::interrupt`](crate::Options::interrupt).
#[derive(Clone)]
pub struct Interrupt(Arc<dyn Fn() -> Result<(), InterruptCause> + Send + Sync>);

impl Interrupt {
    /// While the work lasts, the thread that asked for it calls `poll` twenty times a second. The first error ends the
    /// work, and comes back as the `source` of an error of the kind [`Interrupted`](crate::ErrorKind::Interrupted).
    pub fn new(
        poll: impl Fn() -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(poll))
    }

    pub(crate) fn poll(&self) -> Result<(), InterruptCause> {
        (self.0)()
    }

    /// For an integrator or a linear solver that has a fault of its own, such as an exception in another language. It
    /// ends the whole run or study as an interruption does, with this `cause`, and no result of the step is kept.
    ///
    /// It unwinds the stack, so the program must not be built with `panic = "abort"`.
    pub fn abandon(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> ! {
        if let Some(flag) = StopFlag::of_this_thread().filter(|_| !IS_OPTIONAL.get()) {
            flag.raise(cause.into());
        }
        resume_unwind(Box::new(Unwinding))
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Interrupt").finish_non_exhaustive()
    }
}

/// What the stack unwinds with.
struct Unwinding;

/// All the threads of one piece of work share it.
#[derive(Default)]
pub struct StopFlag {
    is_raised: AtomicBool,
    cause: Mutex<Option<InterruptCause>>,
}

thread_local! {
    static FLAG: OnceCell<Arc<StopFlag>> = const { OnceCell::new() };
    /// Whether this thread is within [`attempt`].
    static IS_OPTIONAL: Cell<bool> = const { Cell::new(false) };
}

impl StopFlag {
    pub fn of_this_thread() -> Option<Arc<Self>> {
        FLAG.with(|flag| flag.get().cloned())
    }

    /// For a new thread.
    pub fn adopt(self: &Arc<Self>) {
        FLAG.with(|flag| _ = flag.set(self.clone()));
    }

    /// Only the first `cause` is kept.
    pub fn raise(&self, cause: InterruptCause) {
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(cause);
        self.is_raised.store(true, Ordering::Relaxed);
    }

    /// For when the work has ended. Returns why it was raised, if it was.
    pub fn lower(&self) -> Option<InterruptCause> {
        self.is_raised.store(false, Ordering::Relaxed);
        self.cause.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Unwinds if the work of this thread is to end. Every loop that can last for seconds calls it.
pub fn check() {
    if FLAG.with(|flag| flag.get().is_some_and(|flag| flag.is_raised.load(Ordering::Relaxed))) {
        resume_unwind(Box::new(Unwinding));
    }
}

/// What `work` returns, unless it is interrupted or abandoned. A panic goes on unwinding.
pub fn catch<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => Some(value),
        Err(payload) if payload.is::<Unwinding>() => None,
        Err(panic) => resume_unwind(panic),
    }
}

/// For `work` that a run can do without, such as advice: a method that abandons it ends nothing else.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Option<T> {
    let was_optional = IS_OPTIONAL.replace(true);
    let value = catch(work);
    IS_OPTIONAL.set(was_optional);
    check();
    value
}
