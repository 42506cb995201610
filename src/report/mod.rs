//! What people read: figures, videos, the HTML report, the summary and the progress bar.

mod html;
pub mod plot;
mod progress;
mod summary;
pub mod video;

pub use html::Report;
pub use progress::Progress;
pub use summary::{FitSummary, ModalState, PeakStress, PinSummary, Seconds, Status, Summary};
