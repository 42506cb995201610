//! The hidden list of the files that stiffstep wrote into a folder, each with a hash of its contents.
//!
//! Lines are added as files change, and a file's last line counts. The folder's lock is on this file.

use super::lock::{Access, FolderLock, exists};
use crate::error::{Error, Result, cannot_write};
use crate::io::{extend_hash, hash};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::Path;

pub const MANIFEST: &str = ".stiffstep-files";
const HEADER: &str = "stiffstep files, format 1";

/// Stands in for the hash while a file is written, so that a run that is killed then still owns it.
pub const BEING_WRITTEN: u64 = 0;

/// How far a file had been written: a length in bytes, and the hash of those bytes.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Mark {
    pub length: u64,
    pub hash: u64,
}

impl Mark {
    pub(super) fn empty() -> Self {
        Self { length: 0, hash: hash(&[]) }
    }

    pub(super) fn followed_by(self, bytes: &[u8]) -> Self {
        Self { length: self.length + bytes.len() as u64, hash: extend_hash(self.hash, bytes) }
    }

    /// Whether the file `name` in `folder` is still ours, and starts as it did.
    pub fn is_in(self, folder: &Path, name: &str) -> bool {
        let path = folder.join(name);
        let listed = File::open(folder.join(MANIFEST)).ok().and_then(|file| parse(&file)?.get(name).copied());
        listed.is_some_and(|hash| is_unchanged(&path, hash))
            && hash_of_start(&path, self.length).is_ok_and(|found| found == self.hash)
    }
}

pub struct Manifest {
    pub lock: FolderLock,
    /// By file name.
    pub hashes: IndexMap<String, u64>,
}

impl Manifest {
    /// Locks and reads the manifest of `folder`. A new one is empty.
    pub fn lock(folder: &Path, access: Access) -> Result<Self> {
        let path = folder.join(MANIFEST);
        if exists(&path) && (path.is_symlink() || !path.is_file()) {
            return Err(foreign(&path));
        }
        let lock = FolderLock::acquire(folder, MANIFEST, access)?;
        let hashes = parse(&lock.file).ok_or_else(|| foreign(&path))?;
        Ok(Self { lock, hashes })
    }

    /// Adds a line for the file `name`.
    pub fn note(&mut self, name: &str, hash: u64) -> Result<()> {
        self.hashes.insert(name.to_owned(), hash);
        self.lock.file.write_all(line(name, hash).as_bytes()).map_err(cannot_write(&self.lock.path))
    }

    /// Writes it again, with one line for each file.
    pub fn compact(&mut self) -> Result<()> {
        let mut text = format!("{HEADER}\n");
        for (name, &hash) in &self.hashes {
            text += &line(name, hash);
        }
        let file = &mut self.lock.file;
        file.rewind()
            .and_then(|()| file.write_all(text.as_bytes()))
            .and_then(|()| file.set_len(text.len() as u64))
            .map_err(cannot_write(&self.lock.path))
    }
}

fn line(name: &str, hash: u64) -> String {
    format!("{hash:016x} {name}\n")
}

/// `None` if `file` is not a manifest, or names anything outside its folder.
fn parse(file: &File) -> Option<IndexMap<String, u64>> {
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

/// Whether `path` is a plain file with the listed `hash`.
pub fn is_unchanged(path: &Path, hash: u64) -> bool {
    path.is_file()
        && !path.is_symlink()
        && (hash == BEING_WRITTEN || hash_of_start(path, u64::MAX).is_ok_and(|found| found == hash))
}

/// The refusal to overwrite a file that is not listed, or has changed.
pub fn foreign(path: &Path) -> Error {
    Error::in_file(
        path,
        "stiffstep did not write this file, or it has been edited since, and will not overwrite it; move it, or choose another folder with --out",
    )
}

/// The hash of the first `length` bytes of a file.
fn hash_of_start(path: &Path, length: u64) -> io::Result<u64> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?.take(length));
    let mut mark = Mark::empty();
    while let bytes @ [_, ..] = reader.fill_buf()? {
        mark = mark.followed_by(bytes);
        let count = bytes.len();
        reader.consume(count);
    }
    Ok(mark.hash)
}
