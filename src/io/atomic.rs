//! Writing a file so that a crash leaves all of its old contents or all of the new.

use std::io::{self, Write};
use std::path::Path;

/// Ends the name of the temporary file, which only a killed process leaves behind.
pub const PARTIAL_SUFFIX: &str = ".part";

/// Writes a temporary file beside `path`, and renames it. With `is_durable`, it is on the disk before that.
pub fn write_atomically(path: &Path, contents: &[u8], is_durable: bool) -> io::Result<()> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    // `create_new` gives the file the user's usual permissions, where `tempfile` would make it private.
    let mut partial = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(PARTIAL_SUFFIX)
        .make_in(path.parent().unwrap_or(Path::new(".")), |path| std::fs::File::create_new(path))?;
    partial.write_all(contents)?;
    if is_durable {
        partial.as_file().sync_all()?;
    }
    partial.persist(path)?;
    Ok(())
}
