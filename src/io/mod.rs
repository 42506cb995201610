//! Plumbing for files: text, CSV, atomic writes, and the envelope that every stored format has.

mod atomic;
mod envelope;
mod series;
mod spaced_columns;
mod table;
mod text;

pub use atomic::{PARTIAL_SUFFIX, write_atomically};
pub use envelope::{Envelope, Unreadable, extend_hash, hash};
pub use series::{Columns, TimeSeries, read_columns, read_series};
pub use table::{Cell, Csv, Table, without_formulas};
pub use text::{decode, read_bytes, read_text, without_bom};
