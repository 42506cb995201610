//! Taking back the start of a run. A Slurm job needs its folder ready before `sbatch` says whether it accepts.

use super::lock::exists;
use crate::error::{Result, cannot_write};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Starts the name of the folder in which files wait. Only a killed process leaves one behind.
const PREFIX: &str = "earlier-results-";

/// When dropped without a [`Self::commit`], it puts every file that it was told of back as it was.
#[derive(Default)]
pub struct Undo {
    /// Each path that will change, and where its file waits, if it had one.
    files: HashMap<PathBuf, Option<PathBuf>>,
    /// The waiting folder within each folder, since a rename cannot cross file systems.
    waiting: HashMap<PathBuf, PathBuf>,
    contents: Vec<(PathBuf, Vec<u8>)>,
}

impl Undo {
    /// Makes `path` free for a new file.
    pub fn set_aside(&mut self, path: &Path) -> Result<()> {
        if self.files.contains_key(path) {
            return Ok(());
        }
        let mut aside = None;
        if exists(path) {
            let parent = path.parent().unwrap_or(Path::new(""));
            if !self.waiting.contains_key(parent) {
                let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent);
                self.waiting.insert(parent.to_owned(), folder.map_err(cannot_write(parent))?.keep());
            }
            let target = self.waiting[parent].join(path.file_name().unwrap_or_default());
            fs::rename(path, &target).map_err(cannot_write(path))?;
            aside = Some(target);
        }
        self.files.insert(path.to_owned(), aside);
        Ok(())
    }

    /// Remembers the contents of a file that must stay in place, because it is locked.
    pub fn remember(&mut self, path: &Path) -> Result<()> {
        self.contents.push((path.to_owned(), fs::read(path).map_err(cannot_write(path))?));
        Ok(())
    }

    /// Removes the files that were set aside, for good.
    pub fn commit(&mut self) {
        self.contents.clear();
        for aside in self.files.drain().filter_map(|(_, aside)| aside) {
            let _ = fs::remove_file(aside);
        }
        self.remove_waiting_folders();
    }

    /// A folder stays if a file in it could not be put back.
    fn remove_waiting_folders(&mut self) {
        for (_, folder) in self.waiting.drain() {
            let _ = fs::remove_dir(folder);
        }
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        for (path, aside) in &self.files {
            let _ = match aside {
                Some(aside) => fs::rename(aside, path),
                None => fs::remove_file(path),
            };
        }
        for (path, contents) in &self.contents {
            let _ = fs::write(path, contents);
        }
        self.remove_waiting_folders();
    }
}
