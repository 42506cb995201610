//! A results folder that never harms a file that stiffstep did not write.
//!
//! A hidden manifest lists each file written with a hash of its contents. Only a file that is listed
//! and unchanged is ever replaced or removed. Lines are added as files change, and a file's last line counts.

use crate::error::{Error, Result, cannot_write};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

const MANIFEST: &str = ".stiffstep-files";
const HEADER: &str = "stiffstep files, format 1";

const EMPTY_HASH: u64 = 0xCBF2_9CE4_8422_2325;

/// Stands in for the hash while a file is written, so that a run that is killed then still owns it.
const BEING_WRITTEN: u64 = 0;

/// How far a file had been written.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Mark {
    length: u64,
    hash: u64,
}

impl Mark {
    /// Whether the file `name` in `folder` is still ours, and starts as it did.
    pub fn is_in(self, folder: &Path, name: &str) -> bool {
        let (path, listed) = (folder.join(name), File::open(folder.join(MANIFEST)).ok());
        let hash = listed.and_then(|file| read_manifest(&file)?.get(name).copied());
        hash.is_some_and(|hash| is_ours(&path, hash))
            && hash_of(&path, self.length).is_ok_and(|found| found == self.hash)
    }
}

pub struct Folder {
    path: PathBuf,
    /// Locked for as long as the folder is in use.
    manifest: File,
    hashes: IndexMap<String, u64>,
}

impl Folder {
    /// Makes room for the files `planned`, and removes earlier results for which `is_stale` holds.
    /// If anything is in the way, it fails before it has changed a file.
    pub fn open(path: &Path, planned: &[String], is_stale: impl Fn(&str) -> bool) -> Result<Self> {
        fs::create_dir_all(path)
            .map_err(|error| Error::in_file(path, format!("cannot create the results folder: {error}")))?;
        let manifest_path = path.join(MANIFEST);
        if !exists(&manifest_path) {
            refuse_foreign(path, planned, |_| false)?;
        } else if manifest_path.is_symlink() || !manifest_path.is_file() {
            return Err(foreign(&manifest_path));
        }
        let manifest = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&manifest_path)
            .map_err(cannot_write(&manifest_path))?;
        // Some network file systems have no locks, and must still be usable.
        if let Err(TryLockError::WouldBlock) = manifest.try_lock() {
            return Err(Error::in_file(
                path,
                "another run is writing into this folder; choose another with --out",
            ));
        }
        let mut hashes = read_manifest(&manifest).ok_or_else(|| foreign(&manifest_path))?;
        hashes.retain(|name, hash| is_ours(&path.join(name), *hash));
        refuse_foreign(path, planned, |name| hashes.contains_key(name))?;
        for name in hashes.keys().filter(|name| planned.contains(name) || is_stale(name)) {
            fs::remove_file(path.join(name)).map_err(cannot_write(&path.join(name)))?;
        }
        hashes.retain(|name, _| exists(&path.join(name)));
        let mut folder = Self { path: path.to_owned(), manifest, hashes };
        folder.save_manifest()?;
        Ok(folder)
    }

    /// Whether `path` is a file that stiffstep did not write and that already holds `contents`.
    pub fn holds_foreign_copy(path: &Path, name: &str, contents: &[u8]) -> bool {
        let listed = || {
            File::open(path.join(MANIFEST))
                .ok()
                .and_then(|file| read_manifest(&file))
                .is_some_and(|hashes| hashes.contains_key(name))
        };
        path.join(name).is_file()
            && path.join(MANIFEST).is_file().then(listed) != Some(true)
            && fs::read(path.join(name)).is_ok_and(|bytes| bytes == contents)
    }

    /// Whether stiffstep has written into `path`.
    pub fn is_at(path: &Path) -> bool {
        path.join(MANIFEST).is_file()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Creates the file `name`, which must have been planned, or adds to it if this run created it.
    pub fn write(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let (path, so_far) = (self.path(name), self.hashes.get(name).copied());
        self.claim(name)?;
        let file = File::options().append(true).create_new(so_far.is_none()).open(&path);
        file.and_then(|mut file| file.write_all(contents.as_ref())).map_err(cannot_write(&path))?;
        self.note(name, extend_hash(so_far.unwrap_or(EMPTY_HASH), contents.as_ref()))
    }

    /// Whatever stops this, `name` holds all of its old contents or all of the new.
    pub fn replace(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let partial = format!("{name}.part");
        self.remove(&partial)?;
        if let Err(error) = self.write(&partial, &contents).and_then(|()| self.mark(&partial)) {
            return self.remove(&partial).and(Err(error));
        }
        self.claim(name)?;
        fs::rename(self.path(&partial), self.path(name)).map_err(cannot_write(&self.path(name)))?;
        self.hashes.swap_remove(&partial);
        self.note(name, hash(contents.as_ref()))
    }

    /// Removes `name`, if stiffstep wrote it.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        let path = self.path(name);
        if self.hashes.swap_remove(name).is_some() && exists(&path) {
            fs::remove_file(&path).map_err(cannot_write(&path))
        } else {
            Ok(())
        }
    }

    /// Waits until all that was written to `name` is on the disk.
    pub fn mark(&self, name: &str) -> Result<Mark> {
        let length = File::options()
            .append(true)
            .open(self.path(name))
            .and_then(|file| file.sync_all().and_then(|()| file.metadata()));
        Ok(Mark { length: length.map_err(cannot_write(&self.path(name)))?.len(), hash: self.hashes[name] })
    }

    /// Cuts `name` back to what it was at `mark`, which must be in it.
    pub fn rewind(&mut self, name: &str, mark: Mark) -> Result<()> {
        let path = self.path(name);
        self.claim(name)?;
        File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_len(mark.length))
            .map_err(cannot_write(&path))?;
        self.note(name, mark.hash)
    }

    fn claim(&mut self, name: &str) -> Result<()> {
        if !self.hashes.contains_key(name) && exists(&self.path(name)) {
            return Err(foreign(&self.path(name)));
        }
        self.note(name, BEING_WRITTEN)
    }

    fn note(&mut self, name: &str, hash: u64) -> Result<()> {
        self.hashes.insert(name.to_owned(), hash);
        self.manifest
            .write_all(format!("{hash:016x} {name}\n").as_bytes())
            .map_err(cannot_write(&self.path.join(MANIFEST)))
    }

    fn save_manifest(&mut self) -> Result<()> {
        let text = self
            .hashes
            .iter()
            .fold(format!("{HEADER}\n"), |text, (name, hash)| format!("{text}{hash:016x} {name}\n"));
        let file = &mut self.manifest;
        file.rewind()
            .and_then(|()| file.write_all(text.as_bytes()))
            .and_then(|()| file.set_len(text.len() as u64))
            .map_err(cannot_write(&self.path.join(MANIFEST)))
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_ours(path: &Path, hash: u64) -> bool {
    path.is_file()
        && !path.is_symlink()
        && (hash == BEING_WRITTEN || hash_of(path, u64::MAX).is_ok_and(|found| found == hash))
}

fn refuse_foreign(folder: &Path, planned: &[String], is_ours: impl Fn(&str) -> bool) -> Result<()> {
    planned
        .iter()
        .find(|name| !is_ours(name) && exists(&folder.join(name)))
        .map_or(Ok(()), |name| Err(foreign(&folder.join(name))))
}

fn foreign(path: &Path) -> Error {
    Error::in_file(
        path,
        "stiffstep did not write this file, or it has been edited since, and will not overwrite it; move it, or choose another folder with --out",
    )
}

/// `None` if it is not a manifest, or names anything outside its folder.
fn read_manifest(file: &File) -> Option<IndexMap<String, u64>> {
    let text = io::read_to_string(file.take(1 << 30)).ok()?;
    // A full disk can leave half a line.
    let mut lines = text.rfind('\n').map_or(&text[..], |end| &text[..end]).lines();
    if lines.next().is_some_and(|header| header != HEADER) {
        return None;
    }
    let entry = |line: &str| {
        let (hash, name) =
            line.split_once(' ').filter(|(_, name)| Path::new(name).file_name() == Some(name.as_ref()))?;
        Some((name.to_owned(), u64::from_str_radix(hash, 16).ok()?))
    };
    lines.map(entry).collect()
}

pub fn hash(bytes: &[u8]) -> u64 {
    extend_hash(EMPTY_HASH, bytes)
}

/// FNV-1a, which is enough to notice an edit.
fn extend_hash(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// Of its first `length` bytes.
fn hash_of(path: &Path, length: u64) -> io::Result<u64> {
    let (mut reader, mut hash) =
        (BufReader::with_capacity(1 << 16, File::open(path)?.take(length)), EMPTY_HASH);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        hash = extend_hash(hash, bytes);
        let count = bytes.len();
        reader.consume(count);
    }
    Ok(hash)
}
