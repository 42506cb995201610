//! The results folder and what goes into it.

mod folder;
mod progress;
mod report;
mod summary;
mod table;

pub use folder::{Folder, Mark, hash};
pub use progress::Progress;
pub use report::Report;
pub use summary::{Seconds, Status, Summary};
pub use table::{Cell, Csv, Table};
