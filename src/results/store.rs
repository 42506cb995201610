//! The finished runs of a study, a file for each, in the folder `runs.store` beside its results.
//!
//! Every file starts with one line of text that names its kind and format, and a run is an [`Envelope`]. Files
//! appear whole, by renaming, so any number of shards can use the folder, and any of them can be killed.
//!
//! Like a [`Folder`], a store is first claimed and then begins. The first run that it stores begins both.

use super::folder::remove_if_present;
use super::lock::{Access, NewFolders, exists};
use super::undo::Undo;
use super::{Folder, Shard};
use crate::error::{Error, Result, cannot_write};
use crate::io::{Envelope, Unreadable, hash, write_atomically};
use crate::math::SortWith;
use crate::solver::Counts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const FOLDER: &str = "runs.store";
const IDENTITY: &str = "experiment";

/// How each of the store's files starts, after any `#!` line.
const SIGNATURE: &str = "# stiffstep ";
const IDENTITY_HEADER: &str = "# stiffstep study, format 1\n";
const RUN_KIND: &str = "run";
const RUN_FORMAT: u32 = 1;

/// The work that went into one run or more.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Effort {
    pub steps: u64,
    pub counts: Counts,
}

/// The runs that a process has asked its store for.
#[derive(Default)]
pub struct Tally {
    pub effort: Effort,
    pub runs: usize,
    /// How many of the runs had been stored already.
    pub reused: usize,
}

pub struct Store {
    path: PathBuf,
    /// The hash of the file `experiment`, which each run names as its owner.
    owner: u64,
    /// The effort of each run asked for so far, and whether it had been stored already.
    recalled: Mutex<BTreeMap<String, (Effort, bool)>>,
    /// See [`Self::depend_on`].
    other_files: Mutex<Vec<String>>,
    claim: Mutex<Claim>,
}

/// What begins with the first stored run. The fields are dropped from the inside out.
struct Claim {
    /// The file `experiment`, while it is still to be written.
    identity: Option<Vec<u8>>,
    /// Files that count as missing, and are removed at the beginning.
    discarded: HashSet<PathBuf>,
    new_locks: NewLocks,
    _new_folder: NewFolders,
    results: Folder,
}

/// Lock files that were created before the beginning. When dropped, it removes them.
struct NewLocks(Vec<PathBuf>);

impl Drop for NewLocks {
    fn drop(&mut self) {
        for path in &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

impl Store {
    /// The experiment of the store in the results `folder`, if there is one that can be read.
    pub fn experiment_in(folder: &Path) -> Option<String> {
        let stored = read(&folder.join(FOLDER).join(IDENTITY)).ok()??;
        String::from_utf8_lossy(&stored).strip_prefix(IDENTITY_HEADER).map(str::to_owned)
    }

    /// Fails if the store in the folder `results` is that of another experiment. `difference` says how the
    /// experiment that it is given differs from this one.
    pub fn verify(results: &Folder, difference: &dyn Fn(&str) -> Option<String>) -> Result<()> {
        let path = results.path(FOLDER);
        let Some(stored) = read(&path.join(IDENTITY))? else { return Ok(()) };
        let stored = String::from_utf8_lossy(&stored);
        let Some(stored) = stored.strip_prefix(IDENTITY_HEADER) else {
            return Err(Error::in_file(
                &path.join(IDENTITY),
                "this version of stiffstep cannot read it; choose another folder with --out",
            ));
        };
        let Some(difference) = difference(stored) else { return Ok(()) };
        let cause = format!(
            "these runs are of a different experiment: {difference}; choose another folder with --out, or delete this one to start again"
        );
        Err(Error::in_file(&path, cause))
    }

    /// Claims the store in the folder `results` for `experiment`, and changes no file. With `keeps_runs` it goes
    /// on with the stored runs, which must have been [verified](Self::verify); otherwise it starts afresh.
    pub fn claim(results: Folder, experiment: &str, keeps_runs: bool) -> Result<Self> {
        let path = results.path(FOLDER);
        let new_folder = NewFolders::create(&path).map_err(cannot_write(&path))?;
        let mut discarded = HashSet::new();
        let mut stored = None;
        if keeps_runs {
            stored = read(&path.join(IDENTITY))?;
        } else {
            for file in entries(&path).filter(|file| is_ours(file)) {
                results.require_unread(&file)?;
                discarded.insert(file);
            }
        }
        let identity = [IDENTITY_HEADER, experiment].concat().into_bytes();
        let owner = hash(stored.as_ref().unwrap_or(&identity));
        require_ours(&path.join(IDENTITY))?;
        let claim = Claim {
            identity: stored.is_none().then_some(identity),
            discarded,
            new_locks: NewLocks(Vec::new()),
            _new_folder: new_folder,
            results,
        };
        Ok(Self {
            path,
            owner,
            recalled: Mutex::default(),
            other_files: Mutex::default(),
            claim: Mutex::new(claim),
        })
    }

    /// Fails now for any file that would fail a run later, when the earlier results are gone.
    pub fn check_runs(&self) -> Result<()> {
        for path in entries(&self.path).filter(|path| path.extension().is_some_and(|ending| ending == "run"))
        {
            require_ours(&path)?;
            self.unseal(&path, &self.read_run(&path)?)?;
        }
        Ok(())
    }

    /// Removes the earlier results and the discarded runs. A second call does nothing.
    pub fn begin(&self) -> Result<()> {
        let mut claim = lock(&self.claim);
        claim.results.begin()?;
        let mut discarded: Vec<PathBuf> = claim.discarded.drain().collect();
        // The experiment goes last, so that no run is ever left without it.
        discarded.sort_with_key(|path| path.ends_with(IDENTITY));
        discarded.iter().try_for_each(|path| remove_if_present(path))?;
        if let Some(identity) = claim.identity.take() {
            self.write(IDENTITY, &identity)?;
        }
        claim.new_locks.0.clear();
        Ok(())
    }

    /// Begins in a way that the result takes back, unless it is committed.
    pub(super) fn begin_undoably(&self) -> Result<Undo> {
        let mut undo = Undo::default();
        let claim = lock(&self.claim);
        claim.results.set_aside(&mut undo)?;
        claim.discarded.iter().try_for_each(|path| undo.set_aside(path))?;
        if claim.identity.is_some() {
            undo.set_aside(&self.path.join(IDENTITY))?;
        }
        drop(claim);
        self.begin()?;
        Ok(undo)
    }

    /// Makes the name free for a new file, in a way that `undo` takes back.
    pub(super) fn set_aside(&self, name: &str, undo: &mut Undo) -> Result<()> {
        let path = self.path.join(name);
        require_ours(&path)?;
        undo.set_aside(&path)
    }

    /// Trades the lock on the results folder for one with this `access`.
    pub(super) fn change_lock(&self, access: Access) -> Result<()> {
        lock(&self.claim).results.change_lock(access)
    }

    /// Gives the results folder back. If no run was stored, the folder has still to begin.
    pub fn into_results(self) -> Result<Folder> {
        if lock(&self.claim).identity.is_some() {
            self.begin()?;
        }
        Ok(self.claim.into_inner().unwrap_or_else(PoisonError::into_inner).results)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The run `name`: from its file if there is one, or else made by `run` and stored at once.
    pub fn recall<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        run: impl FnOnce(&mut Effort) -> Result<T>,
    ) -> Result<T> {
        let path = self.path.join(run_file(name));
        let bytes = self.read_run(&path)?;
        let stored = self.unseal(&path, &bytes)?.and_then(|envelope| envelope.value().ok());
        let was_stored = stored.is_some();
        let (effort, value) = match stored {
            Some(stored) => stored,
            None => {
                let mut effort = Effort::default();
                let value = run(&mut effort)?;
                self.begin()?;
                let sealed = Envelope::seal(RUN_KIND, RUN_FORMAT, Some(self.owner), &(effort, &value));
                self.write(&run_file(name), &sealed)?;
                (effort, value)
            }
        };
        lock(&self.recalled).entry(name.to_owned()).or_insert((effort, was_stored));
        Ok(value)
    }

    /// As [`Self::recall`], for a run that several groups need. One makes it while the others wait.
    pub fn recall_shared<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        run: impl FnOnce(&mut Effort) -> Result<T>,
    ) -> Result<T> {
        let _lock = self.wait_for(name)?;
        self.recall(name, run)
    }

    /// Waits until nobody else is making the run `name`, and returns the locked file.
    fn wait_for(&self, name: &str) -> Result<File> {
        let path = self.path.join(format!("{name}.lock"));
        let mut claim = lock(&self.claim);
        claim.discarded.remove(&path);
        if !exists(&path) {
            claim.new_locks.0.push(path.clone());
        }
        let file = File::options().append(true).create(true).open(&path).map_err(cannot_write(&path))?;
        drop(claim);
        // Where the file system has no locks, the run is only made more than once.
        let _ = file.lock();
        Ok(file)
    }

    /// Whether the run `name` is stored and undamaged.
    pub fn holds(&self, name: &str) -> Result<bool> {
        let path = self.path.join(run_file(name));
        Ok(self.unseal(&path, &self.read_run(&path)?)?.is_some())
    }

    /// Has the run `name` made again when it is next asked for.
    pub fn forget(&self, name: &str) {
        let path = self.path.join(run_file(name));
        if is_ours(&path) {
            lock(&self.claim).discarded.insert(path);
        }
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for &(effort, was_stored) in lock(&self.recalled).values() {
            tally.effort.steps += effort.steps;
            tally.effort.counts = tally.effort.counts + effort.counts;
            tally.runs += 1;
            tally.reused += usize::from(was_stored);
        }
        tally
    }

    /// Notes that the study reads this file of the results folder when it gathers its runs.
    pub fn depend_on(&self, name: String) {
        lock(&self.other_files).push(name);
    }

    /// The mark lists the shard's files, from the results folder, since they may appear after it.
    pub fn set_done(&self, shard: Shard) -> Result<()> {
        let mut lines = vec![format!("{SIGNATURE}shard, format 1")];
        lines.extend(lock(&self.recalled).keys().map(|name| format!("{FOLDER}/{}", run_file(name))));
        lines.extend(lock(&self.other_files).iter().cloned());
        self.write(&done_file(shard), (lines.join("\n") + "\n").as_bytes())
    }

    pub(super) fn is_done(&self, shard: Shard) -> bool {
        self.path.join(done_file(shard)).is_file()
    }

    /// Whether the shard is done, and each of its files can be opened.
    pub(super) fn has_files_of(&self, shard: Shard) -> bool {
        let is_there = |name: &str| File::open(self.path.with_file_name(name)).is_ok();
        fs::read_to_string(self.path.join(done_file(shard)))
            .is_ok_and(|mark| mark.lines().skip(1).all(is_there))
    }

    /// Writes a whole file or none of it.
    pub(super) fn write(&self, name: &str, contents: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        require_ours(&path)?;
        write_atomically(&path, contents, false).map_err(cannot_write(&path))
    }

    /// The bytes are empty for a run that is missing or discarded.
    fn read_run(&self, path: &Path) -> Result<Vec<u8>> {
        if lock(&self.claim).discarded.contains(path) {
            return Ok(Vec::new());
        }
        Ok(read(path)?.unwrap_or_default())
    }

    /// `None` for a run that is missing or damaged.
    fn unseal<'a>(&self, path: &Path, bytes: &'a [u8]) -> Result<Option<Envelope<'a>>> {
        let cause = match Envelope::open(bytes, RUN_KIND, RUN_FORMAT) {
            Ok(envelope) if envelope.owner == Some(self.owner) => return Ok(Some(envelope)),
            Ok(_) => "this run is of a different experiment; delete it, or choose another folder with --out",
            Err(Unreadable::Later(_)) => {
                "this version of stiffstep reads runs of format 1; choose another folder with --out"
            }
            Err(Unreadable::Foreign | Unreadable::Damaged) => return Ok(None),
        };
        Err(Error::in_file(path, cause))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run_file(name: &str) -> String {
    format!("{name}.run")
}

pub(super) fn done_file(shard: Shard) -> String {
    format!("shard-{}-of-{}.done", shard.index, shard.count)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a file starts with the signature. One that a full disk or a crash has cut short within it counts too.
fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    let start = start.strip_prefix(b"#!/bin/sh\n").unwrap_or(&start);
    let has_our_ending =
        path.extension().is_some_and(|ending| ["run", "lock", "part"].iter().any(|ours| ending == *ours));
    let signature = SIGNATURE.as_bytes();
    is_read && (start.starts_with(signature) || (has_our_ending && signature.starts_with(start)))
}

fn require_ours(path: &Path) -> Result<()> {
    if exists(path) && !is_ours(path) {
        let cause = "stiffstep did not write this file, and will not overwrite it; move it, or choose another folder with --out";
        return Err(Error::in_file(path, cause));
    }
    Ok(())
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if !path.is_file() {
        return Ok(None);
    }
    fs::read(path).map(Some).map_err(|error| Error::in_file(path, format!("cannot read it: {error}")))
}
