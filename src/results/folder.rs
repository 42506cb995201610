//! A results folder that never harms a file that stiffstep did not write, or one that the run reads.
//!
//! A run goes through three stages:
//! 1. [`Folder::lock`] and [`Folder::plan`] claim the folder. They make every check, and change nothing.
//! 2. [`Folder::begin`] removes the earlier results. The first change to any file calls it, so a run that is
//!    refused before it has something to write leaves the folder as it was.
//! 3. Files are written. Only one that the manifest lists, unchanged, is ever replaced or removed.

use super::Mark;
use super::lock::{Access, exists};
use super::manifest::{MANIFEST, Manifest, foreign};
use super::undo::Undo;
use crate::error::{Error, Result, cannot_write};
use crate::io::{PARTIAL_SUFFIX, extend_hash, hash, write_atomically};
use indexmap::IndexMap;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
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
        self.manifest.forget_changed();
        for name in planned {
            self.require_ours(name)?;
            self.require_unread(&self.path(name))?;
        }
        let planned: HashSet<&String> = planned.iter().collect();
        for name in self.manifest.names() {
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
        if self.manifest.is_unchanged(name) { fs::read(self.path(name)).ok() } else { None }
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
        if !self.manifest.lists(name) && exists(&self.path(name)) {
            return Err(foreign(&self.path(name)));
        }
        Ok(())
    }

    /// The temporary files of a run that was killed within [`Self::write_whole`].
    fn partial_files(&self) -> Vec<String> {
        let mut partial = Vec::new();
        for name in self.manifest.interrupted() {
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
        // A first write is atomic, since a part of it could not be told from a user's file.
        let Some(so_far) = self.prepare_write(name)?.filter(|&so_far| so_far != hash(&[])) else {
            return self.write_whole(name, contents, false);
        };
        self.change(name, so_far, extend_hash(so_far, contents), &|path| {
            File::options().append(true).open(path)?.write_all(contents)
        })
    }

    /// Appends `contents` in front of the `trailer` that the last call left, such as the closing tags of XML.
    /// The first call creates the file. The cost does not grow with the file.
    pub fn write_before_trailer(&mut self, name: &str, contents: &[u8], trailer: &[u8]) -> Result<()> {
        let (start, bytes) = (self.trailers.get(name).copied(), [contents, trailer].concat());
        match start {
            Some(start) => self.change(name, start.hash, start.followed_by(&bytes).hash, &|path| {
                let mut file = File::options().write(true).open(path)?;
                file.seek(SeekFrom::Start(start.length))?;
                file.write_all(&bytes)
            })?,
            None => self.write_whole(name, &bytes, false)?,
        }
        self.trailers.insert(name.to_owned(), start.unwrap_or(Mark::empty()).followed_by(contents));
        Ok(())
    }

    /// Whatever stops this, a crash of the machine included, `name` holds all of its old contents or all of the new.
    pub fn replace(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_whole(name, contents.as_ref(), true)
    }

    /// Writes a temporary file, and renames it to `name`.
    fn write_whole(&mut self, name: &str, contents: &[u8], is_durable: bool) -> Result<()> {
        let (before, after) = (self.prepare_write(name)?, hash(contents));
        self.change(name, before.unwrap_or(after), after, &|path| {
            write_atomically(path, contents, is_durable)
        })
    }

    /// Removes `name`, if stiffstep wrote it.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.begin()?;
        if self.manifest.forget(name) { remove_if_present(&self.path(name)) } else { Ok(()) }
    }

    /// Waits until all that was written to `name` is on the disk.
    pub fn mark(&self, name: &str) -> Result<Mark> {
        let path = self.path(name);
        let file = File::options().append(true).open(&path);
        let metadata = file.and_then(|file| file.sync_all().and_then(|()| file.metadata()));
        let length = metadata.map_err(cannot_write(&path))?.len();
        Ok(Mark { length, hash: self.manifest.hash(name).ok_or_else(|| foreign(&path))? })
    }

    /// Cuts `name` back to what it was at `mark`, which must be in it.
    pub fn rewind(&mut self, name: &str, mark: Mark) -> Result<()> {
        let before = self.prepare_write(name)?.unwrap_or(mark.hash);
        self.change(name, before, mark.hash, &|path| {
            File::options().write(true).open(path)?.set_len(mark.length)
        })
    }

    /// Begins, and checks that `name` is ours to change. Returns its hash so far, if it exists.
    fn prepare_write(&mut self, name: &str) -> Result<Option<u64>> {
        self.begin()?;
        self.require_ours(name)?;
        Ok(self.manifest.hash(name))
    }

    /// Has `write` change the file `name`, as [`Manifest::announce`] describes it.
    fn change(
        &mut self,
        name: &str,
        kept: u64,
        after: u64,
        write: &dyn Fn(&Path) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.path(name);
        self.manifest.announce(name, kept, after)?;
        write(&path).map_err(cannot_write(&path))?;
        self.manifest.note(name, after)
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

    /// Makes the `writes` to a file, as a run that is killed before it notes the last. Returns whether the next run
    /// takes the file for its own when that holds what is `left`.
    fn is_ours_after_kill(writes: fn(&mut Folder) -> Result<()>, left: &str) -> bool {
        let root = tempfile::tempdir().unwrap();
        writes(&mut claim(root.path(), "file")).unwrap();
        let manifest = root.path().join(MANIFEST);
        let lines = fs::read_to_string(&manifest).unwrap();
        fs::write(&manifest, &lines[..=lines.trim_end().rfind('\n').unwrap()]).unwrap();
        fs::write(root.path().join("file"), left).unwrap();
        Folder::open(root.path(), &["file".to_owned()], |_| true).is_ok()
    }

    #[test]
    fn a_run_that_is_killed_within_a_write_owns_what_it_left_and_no_edit() {
        let check = |writes: fn(&mut Folder) -> Result<()>, ours: &[&str], edited: &[&str]| {
            for left in ours {
                assert!(is_ours_after_kill(writes, left), "{left}");
            }
            for left in edited.iter().chain(&["mine"]) {
                assert!(!is_ours_after_kill(writes, left), "{left}");
            }
        };
        check(|folder| folder.write("file", "ab"), &["ab"], &["a", "ab!"]);
        check(|folder| folder.write("file", "").and(folder.write("file", "ab")), &["", "ab"], &["ab!"]);
        check(
            |folder| folder.write("file", "ab").and(folder.write("file", "cd")),
            &["ab", "abc", "abcd"],
            &["a", "Abcd", "abcd!"],
        );
        check(
            |folder| folder.replace("file", "ab").and(folder.replace("file", "cd")),
            &["ab", "cd"],
            &["c", "cd!"],
        );
        check(
            |folder| {
                ["<", "12"]
                    .iter()
                    .try_for_each(|item| folder.write_before_trailer("file", item.as_bytes(), b">"))
            },
            &["<>", "<1", "<12>"],
            &["<12>!"],
        );
        check(
            |folder| {
                folder.write("file", "abcd").and(folder.rewind("file", Mark::empty().followed_by(b"ab")))
            },
            &["abcd", "ab"],
            &["ab!", "abcd!"],
        );
    }

    #[test]
    fn a_file_that_an_earlier_release_was_writing_is_ours_until_the_next_run_has_seen_it() {
        let root = tempfile::tempdir().unwrap();
        let lines = "stiffstep files, format 1\n0000000000000000 rows\n00000000000000ab rows\n0000000000000000 rows\n";
        fs::write(root.path().join(MANIFEST), lines).unwrap();
        fs::write(root.path().join("rows"), "1").unwrap();
        let keep = || Folder::open(root.path(), &[], |_| false).unwrap();
        keep().write("rows", "2").unwrap();
        assert_eq!(keep().earlier("rows").unwrap(), b"12");
        fs::write(root.path().join("rows"), "mine").unwrap();
        assert!(keep().earlier("rows").is_none());
    }

    #[test]
    fn the_temporary_file_of_a_killed_run_is_removed() {
        let root = tempfile::tempdir().unwrap();
        claim(root.path(), "state").write("state", "old").unwrap();
        claim(root.path(), "state").manifest.announce("state", hash(b"old"), hash(b"new")).unwrap();
        let [ours, other] = ["state.Ab12Cd.part", "other.Ab12Cd.part"].map(|name| root.path().join(name));
        fs::write(&ours, "").and_then(|()| fs::write(&other, "")).unwrap();
        claim(root.path(), "state").begin().unwrap();
        assert!(!ours.exists() && other.exists());
    }
}
