//! The errors that users see: bad input, and a step that has no answer.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Bad input, a file that could not be read or written, or work that ended early. It names the file, the place and the
/// cause.
///
/// A run that diverges is a result, not an error: see [`Status`](crate::Status).
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    kind: ErrorKind,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The experiment, an argument or a file is at fault.
    BadInput,
    /// A step or an equilibrium that the caller asked for has no answer.
    Failed,
    /// An [`Interrupt`](crate::Interrupt) ended the work. The error's `source` is its cause.
    Interrupted,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// A value, or the [`Error`] that prevented it.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::saying(format!("{place}: {cause}"))
    }

    /// For a `message` that says its own place.
    pub(crate) fn saying(message: String) -> Self {
        Self { message, kind: ErrorKind::BadInput, source: None }
    }

    /// The same, of the kind [`ErrorKind::Failed`].
    pub(crate) fn failed(self) -> Self {
        Self { kind: ErrorKind::Failed, ..self }
    }

    pub(crate) fn interrupted(cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        let message = format!("the work was stopped: {cause}");
        Self { message, kind: ErrorKind::Interrupted, source: Some(cause.into()) }
    }

    pub(crate) fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(path.display(), cause)
    }

    /// `line` counts from 1.
    pub(crate) fn at_line(path: &Path, line: usize, cause: impl fmt::Display) -> Self {
        Self::new(format_args!("{}, line {line}", path.display()), cause)
    }
}

pub(crate) fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error + use<> {
    let path = path.to_owned();
    move |error| Error::in_file(&path, format!("cannot write it: {error}"))
}

/// "unknown KIND `name`", with the nearest known name where one is close, or else all of them.
pub(crate) fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let name = excerpt(name);
    match nearest(&name, known.iter().copied()) {
        Some(nearest) => format!("unknown {kind} `{name}`; did you mean `{nearest}`?"),
        None if known.is_empty() => format!("unknown {kind} `{name}`"),
        None => format!("unknown {kind} `{name}`; the choices are {}", known.join(", ")),
    }
}

/// The known name that `name` may be a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|nearest| likeness(nearest) > 0.8)
}

/// The start of some text from a file, short and printable enough to quote.
pub(crate) fn excerpt(text: &str) -> String {
    let mut shown: String = text.chars().take(60).map(|c| if c.is_control() { '?' } else { c }).collect();
    if text.chars().nth(60).is_some() {
        shown.push('…');
    }
    shown
}

/// Why a step gave no answer.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SolveFailure {
    /// `solver.max_iterations` were not enough.
    #[error("the solve did not converge within solver.max_iterations")]
    IterationLimit,
    /// No step along Newton's direction lowers the incremental potential.
    #[error("the line search found no step that lowers the incremental potential")]
    Stalled,
    /// The matrix cannot be factorised, even with its negative eigenvalues removed.
    #[error("the matrix is singular to working precision")]
    Singular,
    /// The forces or their Jacobian are not finite.
    #[error("the forces are not finite")]
    NotFinite,
    /// There is no equilibrium, since the loads do not balance on a body that the pins leave free.
    #[error("the loads push a body that no pin holds in that direction")]
    Unheld,
    /// Under the barrier, pins or obstacles could not get to their places, or a pin let go of nodes that are inside something.
    #[error("the pins or the obstacles leave a body no room")]
    NoRoom,
    /// No adaptive step was short enough for its tolerance.
    #[error("the adaptive step fell below 1e-12 of the duration")]
    StepVanished,
    /// The iteration on coupled stages, or on a step that keeps energy, has stopped gaining on the solution.
    #[error("the solve has stopped converging at this step size")]
    NoProgress,
    /// Code from outside the crate has ended it, such as an integrator that found no answer by its own means.
    #[error("the step was given up")]
    GivenUp,
}
