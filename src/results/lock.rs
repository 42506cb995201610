//! The lock on a results folder: exclusive for a run, and shared among the shards of a study.

use crate::error::{Error, Result, cannot_write};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Exclusive,
    Shared,
}

/// A locked file. When dropped, it removes the file and the folders that it created, if they are still empty.
pub struct FolderLock {
    pub file: File,
    pub path: PathBuf,
    access: Access,
    /// Whether this lock created the file, and no other process needs it yet.
    is_temporary: bool,
    _folders: NewFolders,
}

/// Folders that were just created, innermost first. When dropped, it removes those that are empty.
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    /// Creates `path`, with any missing parents.
    pub fn create(path: &Path) -> std::io::Result<Self> {
        let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !exists(folder));
        let folders = Self(missing.map(Path::to_owned).collect());
        fs::create_dir_all(path)?;
        Ok(folders)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        for folder in &self.0 {
            let _ = fs::remove_dir(folder);
        }
    }
}

impl FolderLock {
    /// Locks the file `name` in `folder`, and creates either if it is missing.
    pub fn acquire(folder: &Path, name: &str, access: Access) -> Result<Self> {
        let folders = NewFolders::create(folder)
            .map_err(|error| Error::in_file(folder, format!("cannot create the results folder: {error}")))?;
        let path = folder.join(name);
        let is_temporary = !exists(&path);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(cannot_write(&path))?;
        // A refused run removes the file, perhaps between our opening and our locking it.
        if !try_lock(&file, access) || !exists(&path) {
            return Err(busy(folder));
        }
        Ok(Self { file, path, access, is_temporary, _folders: folders })
    }

    pub fn access(&self) -> Access {
        self.access
    }

    /// Trades the lock for one with this `access`.
    pub fn change_to(&mut self, access: Access) -> Result<()> {
        let _ = self.file.unlock();
        self.access = Access::Shared;
        if !try_lock(&self.file, access) {
            return Err(busy(self.path.parent().unwrap_or(&self.path)));
        }
        self.access = access;
        Ok(())
    }

    /// Leaves the file in place even if it stays empty, since other shards will lock it.
    pub fn keep_file(&mut self) {
        self.is_temporary = false;
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        let is_unused = self.is_temporary && self.file.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if is_unused && (self.access == Access::Exclusive || self.change_to(Access::Exclusive).is_ok()) {
            let _ = fs::remove_file(&self.path);
        }
        // A child process that another thread is starting holds the descriptor too, so closing is not enough.
        let _ = self.file.unlock();
    }
}

/// Some network file systems have no locks and must still be usable, so only a conflict is a failure.
fn try_lock(file: &File, access: Access) -> bool {
    let locked = match access {
        Access::Exclusive => file.try_lock(),
        Access::Shared => file.try_lock_shared(),
    };
    !matches!(locked, Err(TryLockError::WouldBlock))
}

fn busy(folder: &Path) -> Error {
    Error::in_file(folder, "another run is writing into this folder; choose another with --out")
}

/// Unlike [`Path::exists`], this holds for a dangling link too.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
