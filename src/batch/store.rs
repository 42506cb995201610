//! The finished runs of a study, a file for each, in the folder `runs.store` beside its results.
//!
//! Every file starts with one line of text that names its kind and format. A run's also has a hash of the
//! experiment and one of its contents, which follow in CBOR. Files appear whole, by renaming, so any number of
//! processes can share the folder, and any of them can be killed.

use super::Shard;
use crate::error::{Error, Result, cannot_write};
use crate::newton::Counts;
use crate::output::hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

const FOLDER: &str = "runs.store";
const IDENTITY: &str = "experiment";

/// How each of its files starts, after any `#!` line.
const MARK: &str = "# stiffstep ";
const IDENTITY_HEADER: &str = "# stiffstep study, format 1\n";
const RUN_KIND: &str = "# stiffstep run, format ";
const RUN_HEADER: &str = "# stiffstep run, format 1, ";

/// The work that went into one run or more.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Effort {
    pub steps: u64,
    pub counts: Counts,
}

pub struct Store {
    path: PathBuf,
    /// The hash of its experiment.
    experiment: u64,
    /// The runs asked for so far, and whether each was already there.
    recalled: Mutex<BTreeMap<String, (Effort, bool)>>,
}

impl Store {
    /// Fails if the store in the results folder `out` is that of another experiment. `difference` says how
    /// the one that it is given differs.
    pub fn verify(out: &Path, difference: impl Fn(&str) -> Option<String>) -> Result<()> {
        let path = out.join(FOLDER);
        let Some(stored) = read(&path.join(IDENTITY))? else { return Ok(()) };
        let stored = String::from_utf8_lossy(&stored);
        let Some(stored) = stored.strip_prefix(IDENTITY_HEADER) else {
            return Err(Error::in_file(
                &path.join(IDENTITY),
                "this version of stiffstep cannot read it; choose another folder with --out",
            ));
        };
        difference(stored).map_or(Ok(()), |difference| {
            let cause = format!("these runs are of a different experiment: {difference}; choose another folder with --out, or delete this one to start again");
            Err(Error::in_file(&path, cause))
        })
    }

    /// Removes what stiffstep wrote in the store of `out`, and nothing else.
    pub fn clear(out: &Path) -> Result<()> {
        let Ok(entries) = fs::read_dir(out.join(FOLDER)) else { return Ok(()) };
        let mut ours: Vec<PathBuf> =
            entries.flatten().map(|entry| entry.path()).filter(|path| is_ours(path)).collect();
        // The experiment goes last, so that no run is ever left without it.
        ours.sort_by_key(|path| path.ends_with(IDENTITY));
        ours.iter().try_for_each(|path| fs::remove_file(path).map_err(cannot_write(path)))
    }

    /// Opens the store of `out`, or makes one for `experiment`.
    pub fn open(out: &Path, experiment: &str) -> Result<Self> {
        let path = out.join(FOLDER);
        fs::create_dir_all(&path).map_err(cannot_write(&path))?;
        let mut store = Self { path, experiment: 0, recalled: Mutex::default() };
        let identity = match read(&store.path.join(IDENTITY))? {
            Some(identity) => identity,
            None => {
                let identity = [IDENTITY_HEADER, experiment].concat().into_bytes();
                store.write(IDENTITY, &identity).map(|_| identity)?
            }
        };
        store.experiment = hash(&identity);
        Ok(store)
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
        let (stored, mut effort) = (self.load(name)?, Effort::default());
        let was_there = stored.is_some();
        let (effort, value) = match stored {
            Some(stored) => stored,
            None => {
                let value = run(&mut effort)?;
                self.save(name, &(effort, &value)).map(|()| (effort, value))?
            }
        };
        self.recalled().entry(name.to_owned()).or_insert((effort, was_there));
        Ok(value)
    }

    /// As [`Self::recall`], for a run that several groups need. One makes it while the others wait.
    pub fn recall_shared<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        run: impl FnOnce(&mut Effort) -> Result<T>,
    ) -> Result<T> {
        let path = self.path.join(format!("{name}.lock"));
        let lock = File::options().append(true).create(true).open(&path).map_err(cannot_write(&path))?;
        // Where the file system has no locks, the run is only made more than once.
        let _ = lock.lock();
        self.recall(name, run)
    }

    /// Has the run `name` made again when it is next asked for.
    pub fn forget(&self, name: &str) -> Result<()> {
        self.remove(&format!("{name}.run"))
    }

    /// The effort of all the runs asked for, how many those are, and how many of them were already there.
    pub fn tally(&self) -> (Effort, usize, usize) {
        let recalled = self.recalled();
        let efforts = recalled.values().map(|(effort, _)| effort);
        let total = efforts.fold(Effort::default(), |sum, effort| Effort {
            steps: sum.steps + effort.steps,
            counts: sum.counts + effort.counts,
        });
        (total, recalled.len(), recalled.values().filter(|(_, was_there)| *was_there).count())
    }

    pub fn set_done(&self, shard: Shard, is_done: bool) -> Result<()> {
        let name = done_file(shard);
        if is_done {
            self.write(&name, format!("{MARK}shard, format 1\n").as_bytes()).map(drop)
        } else {
            self.remove(&name)
        }
    }

    pub fn is_done(&self, shard: Shard) -> bool {
        self.path.join(done_file(shard)).is_file()
    }

    /// Writes a whole file or none of it, and returns its path.
    pub fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.path.join(name);
        if path.symlink_metadata().is_ok() && !is_ours(&path) {
            return Err(Error::in_file(
                &path,
                "stiffstep did not write this file, and will not overwrite it; move it, or choose another folder with --out",
            ));
        }
        // Processes on different machines can have one number, but hardly in the same nanosecond.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let partial = self.path.join(format!("{name}.{}-{now}.part", std::process::id()));
        let written = File::create_new(&partial).and_then(|mut file| file.write_all(contents));
        written.and_then(|()| fs::rename(&partial, &path)).map_err(cannot_write(&path)).map(|()| path)
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        if is_ours(&path) { fs::remove_file(&path).map_err(cannot_write(&path)) } else { Ok(()) }
    }

    fn recalled(&self) -> MutexGuard<'_, BTreeMap<String, (Effort, bool)>> {
        self.recalled.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let mut contents = Vec::new();
        ciborium::into_writer(value, &mut contents).map_err(|error| Error::in_file(&self.path, error))?;
        let header = format!("{RUN_HEADER}{:016x} {:016x}\n", self.experiment, hash(&contents));
        self.write(&format!("{name}.run"), &[header.as_bytes(), &contents].concat()).map(drop)
    }

    /// `None` for a run that is missing or damaged.
    fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path.join(format!("{name}.run"));
        let bytes = read(&path)?.unwrap_or_default();
        let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else { return Ok(None) };
        let (header, contents) = (String::from_utf8_lossy(&bytes[..end]), &bytes[end + 1..]);
        if header.starts_with(RUN_KIND) && !header.starts_with(RUN_HEADER) {
            let cause = "this version of stiffstep reads runs of format 1; choose another folder with --out";
            return Err(Error::in_file(&path, cause));
        }
        let hashes = header.strip_prefix(RUN_HEADER).and_then(|hashes| hashes.split_once(' '));
        match hashes.filter(|(_, own)| *own == format!("{:016x}", hash(contents))) {
            Some((experiment, _)) if experiment != format!("{:016x}", self.experiment) => {
                Err(Error::in_file(
                    &path,
                    "this run is of a different experiment; delete it, or choose another folder with --out",
                ))
            }
            Some(_) => Ok(ciborium::from_reader(contents).ok()),
            None => Ok(None),
        }
    }
}

fn done_file(shard: Shard) -> String {
    format!("shard-{}-of-{}.done", shard.index, shard.count)
}

/// A file that a full disk or a crash has cut short within the mark is ours too.
fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok();
    let start = start.strip_prefix(b"#!/bin/sh\n").unwrap_or(&start);
    let has_our_ending =
        path.extension().is_some_and(|ending| ["run", "lock", "part"].iter().any(|ours| ending == *ours));
    is_read && (start.starts_with(MARK.as_bytes()) || (has_our_ending && MARK.as_bytes().starts_with(start)))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.is_file() {
        true => {
            fs::read(path).map(Some).map_err(|error| Error::in_file(path, format!("cannot read it: {error}")))
        }
        false => Ok(None),
    }
}
