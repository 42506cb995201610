//! A results folder that never harms a file that stiffstep did not write, or one that the run reads.
//!
//! A run goes through three stages:
//! 1. [`Folder::lock`] and [`Folder::plan`] claim the folder. They make every check, and change nothing.
//! 2. [`Folder::begin`] removes the earlier results. The first change to any file calls it, so a run that is
//!    refused before it has something to write leaves the folder as it was.
//! 3. Files are written. Only one that the manifest lists, unchanged, is ever replaced or removed.

use super::Mark;
use super::lock::{Access, exists};
use super::manifest::{BEING_WRITTEN, MANIFEST, Manifest, foreign, is_unchanged};
use super::undo::Undo;
use crate::error::{Error, Result, cannot_write};
use crate::io::{PARTIAL_SUFFIX, extend_hash, hash, write_atomically};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Folder {
    path: PathBuf,
    /// The canonical path of each file that the run reads.
    inputs: Vec<PathBuf>,
    /// `None` once the folder has begun.
    pending: Option<Pending>,
    /// Where the trailer starts, in each file that has one.
    trailers: HashMap<String, Mark>,
    /// These are dropped before the manifest, whose lock removes a new folder only if it is empty.
    subfolders: IndexMap<String, Folder>,
    manifest: Manifest,
}

/// What [`Folder::begin`] is to do.
#[derive(Default)]
struct Pending {
    earlier_results: Vec<String>,
    first_files: Vec<(String, Arc<Vec<u8>>)>,
}

impl Folder {
    /// Locks the folder for one run, which reads the files `inputs`.
    pub fn lock(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let inputs = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        Self::new(path, inputs, Access::Exclusive)
    }

    /// Locks the folder for a shard, which admits other shards and writes only stored runs.
    pub fn lock_shared(path: &Path) -> Result<Self> {
        Self::new(path, Vec::new(), Access::Shared)
    }

    /// Locks the folder and plans it, for work that cannot replace an input.
    pub fn open(path: &Path, planned: &[String], is_stale: impl Fn(&str) -> bool) -> Result<Self> {
        let mut folder = Self::lock(path, &[])?;
        folder.plan(planned, &is_stale)?;
        Ok(folder)
    }

    fn new(path: &Path, inputs: Vec<PathBuf>, access: Access) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            inputs,
            pending: Some(Pending::default()),
            trailers: HashMap::new(),
            subfolders: IndexMap::new(),
            manifest: Manifest::lock(path, access)?,
        })
    }

    /// Whether stiffstep has written into `path`.
    pub fn is_at(path: &Path) -> bool {
        path.join(MANIFEST).is_file()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Checks that the files `planned` can be written. When the folder begins, their earlier versions go, and so
    /// do the earlier results for which `is_stale` holds, unless the run reads them.
    pub fn plan(&mut self, planned: &[String], is_stale: &dyn Fn(&str) -> bool) -> Result<()> {
        let mut earlier_results = self.partial_files();
        self.manifest.hashes.retain(|name, hash| is_unchanged(&self.path.join(name), *hash));
        for name in planned {
            self.require_ours(name)?;
            self.require_unread(&self.path(name))?;
        }
        let planned: HashSet<&String> = planned.iter().collect();
        for name in self.manifest.hashes.keys() {
            if planned.contains(name) || (is_stale(name) && !self.is_input(&self.path(name))) {
                earlier_results.push(name.clone());
            }
        }
        self.pending = Some(Pending { earlier_results, first_files: Vec::new() });
        Ok(())
    }

    /// Locks and plans the folder `name` within this one. The two begin together.
    pub fn claim_subfolder(
        &mut self,
        name: &str,
        planned: &[String],
        is_stale: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let mut subfolder = Self::new(&self.path(name), self.inputs.clone(), Access::Exclusive)?;
        subfolder.plan(planned, is_stale)?;
        self.subfolders.insert(name.to_owned(), subfolder);
        Ok(())
    }

    /// The contents of the file `name`, if stiffstep wrote it and it is unchanged.
    pub fn earlier(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path(name);
        if is_unchanged(&path, *self.manifest.hashes.get(name)?) { fs::read(path).ok() } else { None }
    }

    /// Whether [`Self::begin`] has yet to remove earlier results.
    pub fn has_earlier_results(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| !pending.earlier_results.is_empty())
    }

    /// Whether the run reads the file at `path`, by any name.
    pub fn is_input(&self, path: &Path) -> bool {
        // Resolving a path is slow, and a folder can hold many thousands of frames.
        let name = path.file_name().unwrap_or_default();
        self.inputs.iter().any(|input| input.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
            && path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    /// Fails if the run reads the file at `path`.
    pub(super) fn require_unread(&self, path: &Path) -> Result<()> {
        if self.is_input(path) {
            let cause = "this run reads this file, and would replace it; use a copy of it, or choose another folder with --out";
            return Err(Error::in_file(path, cause));
        }
        Ok(())
    }

    /// Fails if there is a file `name` that is not ours to change.
    pub fn require_ours(&self, name: &str) -> Result<()> {
        if !self.manifest.hashes.contains_key(name) && exists(&self.path(name)) {
            return Err(foreign(&self.path(name)));
        }
        Ok(())
    }

    /// The temporary files of a run that was killed within [`Self::replace`].
    fn partial_files(&self) -> Vec<String> {
        let mut partial = Vec::new();
        for (name, _) in self.manifest.hashes.iter().filter(|(_, hash)| **hash == BEING_WRITTEN) {
            let is_partial = |other: &String| {
                let random = other.strip_suffix(PARTIAL_SUFFIX).and_then(|stem| stem.rsplit_once('.'));
                random.is_some_and(|(stem, random)| stem == name && random.len() == 6)
            };
            let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
            partial
                .extend(entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_partial));
        }
        partial
    }

    /// Has the planned file `name` written when the folder begins.
    pub fn write_at_begin(&mut self, name: &str, contents: Arc<Vec<u8>>) {
        let pending = self.pending.as_mut().expect("the folder has not begun");
        pending.first_files.push((name.to_owned(), contents));
    }

    /// Removes the earlier results, and writes the first files. A second call does nothing.
    pub fn begin(&mut self) -> Result<()> {
        let Some(Pending { earlier_results, first_files }) = self.pending.take() else { return Ok(()) };
        if self.manifest.lock.access() == Access::Shared {
            self.manifest.lock.keep_file();
            return Ok(());
        }
        for name in &earlier_results {
            remove_if_present(&self.path(name))?;
        }
        self.manifest.hashes.retain(|name, _| exists(&self.path.join(name)));
        self.manifest.compact()?;
        for (name, contents) in &first_files {
            self.write(name, &**contents)?;
        }
        self.subfolders.values_mut().try_for_each(Self::begin)
    }

    /// Tells `undo` of all that [`Self::begin`] will change.
    pub(super) fn set_aside(&self, undo: &mut Undo) -> Result<()> {
        let Some(Pending { earlier_results, first_files }) = &self.pending else { return Ok(()) };
        undo.remember(&self.manifest.lock.path)?;
        for name in earlier_results.iter().chain(first_files.iter().map(|(name, _)| name)) {
            undo.set_aside(&self.path(name))?;
        }
        self.subfolders.values().try_for_each(|subfolder| subfolder.set_aside(undo))
    }

    pub(super) fn change_lock(&mut self, access: Access) -> Result<()> {
        self.manifest.lock.change_to(access)
    }

    /// Begins, and returns a folder that [`Self::claim_subfolder`] has claimed.
    pub fn subfolder(&mut self, name: &str) -> Result<&mut Self> {
        self.begin()?;
        Ok(&mut self.subfolders[name])
    }

    /// Creates the planned file `name`, or appends to it if this run created it or kept it.
    pub fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.append(name, contents.as_ref())
    }

    fn append(&mut self, name: &str, contents: &[u8]) -> Result<()> {
        let (path, so_far) = (self.path(name), self.start_writing(name)?);
        let file = File::options().append(true).create_new(so_far.is_none()).open(&path);
        file.and_then(|mut file| file.write_all(contents)).map_err(cannot_write(&path))?;
        self.manifest.note(name, extend_hash(so_far.unwrap_or(hash(&[])), contents))
    }

    /// Appends `contents` in front of the `trailer` that the last call left, such as the closing tags of XML.
    /// The first call creates the file. The cost does not grow with the file.
    pub fn write_before_trailer(&mut self, name: &str, contents: &[u8], trailer: &[u8]) -> Result<()> {
        let (path, start) = (self.path(name), self.trailers.get(name).copied());
        self.start_writing(name)?;
        let mut file = File::options()
            .write(true)
            .create_new(start.is_none())
            .open(&path)
            .map_err(cannot_write(&path))?;
        let start = start.unwrap_or(Mark::empty());
        file.seek(SeekFrom::Start(start.length))
            .and_then(|_| file.write_all(&[contents, trailer].concat()))
            .map_err(cannot_write(&path))?;
        let end = start.followed_by(contents);
        self.trailers.insert(name.to_owned(), end);
        self.manifest.note(name, end.followed_by(trailer).hash)
    }

    /// Whatever stops this, `name` holds all of its old contents or all of the new.
    pub fn replace(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let (path, contents) = (self.path(name), contents.as_ref());
        let before = self.start_writing(name)?;
        if let Err(error) = write_atomically(&path, contents, true) {
            if let Some(hash) = before {
                self.manifest.note(name, hash)?;
            }
            return Err(cannot_write(&path)(error));
        }
        self.manifest.note(name, hash(contents))
    }

    /// Removes `name`, if stiffstep wrote it.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.begin()?;
        match self.manifest.hashes.swap_remove(name) {
            Some(_) => remove_if_present(&self.path(name)),
            None => Ok(()),
        }
    }

    /// Waits until all that was written to `name` is on the disk.
    pub fn mark(&self, name: &str) -> Result<Mark> {
        let path = self.path(name);
        let file = File::options().append(true).open(&path);
        let metadata = file.and_then(|file| file.sync_all().and_then(|()| file.metadata()));
        Ok(Mark { length: metadata.map_err(cannot_write(&path))?.len(), hash: self.manifest.hashes[name] })
    }

    /// Cuts `name` back to what it was at `mark`, which must be in it.
    pub fn rewind(&mut self, name: &str, mark: Mark) -> Result<()> {
        let path = self.path(name);
        self.start_writing(name)?;
        let file = File::options().write(true).open(&path);
        file.and_then(|file| file.set_len(mark.length)).map_err(cannot_write(&path))?;
        self.manifest.note(name, mark.hash)
    }

    /// Begins, and lists `name` as being written. Returns its hash so far, if it exists.
    fn start_writing(&mut self, name: &str) -> Result<Option<u64>> {
        self.begin()?;
        self.require_ours(name)?;
        let so_far = self.manifest.hashes.get(name).copied();
        self.manifest.note(name, BEING_WRITTEN)?;
        Ok(so_far)
    }
}

pub(super) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_write(path)(error)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(path: &Path, name: &str) -> Folder {
        Folder::open(path, &[name.to_owned()], |_| true).unwrap()
    }

    #[test]
    fn a_claim_that_never_begins_leaves_nothing_behind() {
        let root = tempfile::tempdir().unwrap();
        let mut folder = claim(&root.path().join("a/b"), "table.csv");
        folder.claim_subfolder("frames", &[], &|_| true).unwrap();
        folder.write_at_begin("table.csv", Arc::default());
        drop(folder);
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }

    #[test]
    fn earlier_results_stay_until_the_first_write() {
        let root = tempfile::tempdir().unwrap();
        claim(root.path(), "old.csv").write("old.csv", "old").unwrap();
        let mut folder = claim(root.path(), "new.csv");
        assert!(folder.path("old.csv").exists());
        folder.write("new.csv", "new").unwrap();
        assert!(!folder.path("old.csv").exists());
    }

    #[test]
    fn a_file_with_a_trailer_grows_and_stays_ours() {
        let root = tempfile::tempdir().unwrap();
        let mut folder = claim(root.path(), "list");
        for item in ["<a>", "1", "2"] {
            folder.write_before_trailer("list", item.as_bytes(), b"</a>").unwrap();
        }
        drop(folder);
        assert_eq!(claim(root.path(), "list").earlier("list").unwrap(), b"<a>12</a>");
    }

    #[test]
    fn the_temporary_file_of_a_killed_run_is_removed() {
        let root = tempfile::tempdir().unwrap();
        claim(root.path(), "state").start_writing("state").unwrap();
        let [ours, other] = ["state.Ab12Cd.part", "other.Ab12Cd.part"].map(|name| root.path().join(name));
        fs::write(&ours, "").and_then(|()| fs::write(&other, "")).unwrap();
        claim(root.path(), "state").begin().unwrap();
        assert!(!ours.exists() && other.exists());
    }
}
