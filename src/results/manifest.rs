//! The hidden list of the files that stiffstep wrote into a folder, each with a hash of its contents.
//!
//! Lines are added as files change, and a file's last line counts. The folder's lock is on this file.
//!
//! A write is announced by three lines: the hash of the part of the file that it keeps, the hash that the file will
//! have, and zero. So a run that is killed then still owns what it left, and not what a user puts in its place.

use super::lock::{Access, FolderLock, exists};
use crate::error::{Error, Result, cannot_write};
use crate::io::{extend_hash, hash};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub const MANIFEST: &str = ".stiffstep-files";
const HEADER: &str = "stiffstep files, format 1";

/// Stands in for the hash while a file is written.
const BEING_WRITTEN: u64 = 0;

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
        listed.is_some_and(|entry| entry.verify(&path).is_some())
            && hash_of_start(&path, self.length).is_ok_and(|found| found == self.hash)
    }
}

/// What the manifest says of one file.
#[derive(Clone, Copy)]
enum ManifestEntry {
    /// It has this hash.
    Written(u64),
    /// A write was under way that keeps a start with the hash `kept`, and ends with the hash `after`.
    Announced { kept: u64, after: u64 },
    /// A write was under way, of which nothing is known. Earlier releases announce none.
    Unannounced,
}

impl ManifestEntry {
    /// From the hashes of a file's last three lines. No other lines give two hashes in a row and then zero.
    fn from_lines(hashes: [u64; 3]) -> Self {
        match hashes {
            [BEING_WRITTEN, _, BEING_WRITTEN] | [_, BEING_WRITTEN, BEING_WRITTEN] => Self::Unannounced,
            [kept, after, BEING_WRITTEN] => Self::Announced { kept, after },
            [.., hash] => Self::Written(hash),
        }
    }

    /// The hash of the file at `path`, if that is a plain file that is as stiffstep left it.
    fn verify(self, path: &Path) -> Option<u64> {
        if !path.is_file() || path.is_symlink() {
            return None;
        }
        let found = hash_of_start(path, u64::MAX).ok()?;
        let is_ours = match self {
            Self::Written(hash) => found == hash,
            Self::Announced { kept, after } if found == kept || found == after => true,
            // A write that was cut short leaves more than it kept, and less than it meant to.
            Self::Announced { kept, after } => {
                starts_with(path, kept).ok()? && !starts_with(path, after).ok()?
            }
            Self::Unannounced => true,
        };
        is_ours.then_some(found)
    }
}

pub struct Manifest {
    pub lock: FolderLock,
    folder: PathBuf,
    /// By file name.
    entries: IndexMap<String, ManifestEntry>,
}

impl Manifest {
    /// Locks and reads the manifest of `folder`. A new one is empty.
    pub fn lock(folder: &Path, access: Access) -> Result<Self> {
        let path = folder.join(MANIFEST);
        if exists(&path) && (path.is_symlink() || !path.is_file()) {
            return Err(foreign(&path));
        }
        let lock = FolderLock::acquire(folder, MANIFEST, access)?;
        let entries = parse(&lock.file).ok_or_else(|| foreign(&path))?;
        Ok(Self { lock, folder: folder.to_owned(), entries })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.entries.keys()
    }

    pub fn lists(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    /// The files whose last write did not end.
    pub fn interrupted(&self) -> impl Iterator<Item = &String> {
        let is_written = |entry: &ManifestEntry| matches!(entry, ManifestEntry::Written(_));
        self.entries.iter().filter(move |(_, entry)| !is_written(entry)).map(|(name, _)| name)
    }

    /// Whether the file `name` is listed, and is as stiffstep left it.
    pub fn is_unchanged(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.verify(&self.folder.join(name)).is_some())
    }

    /// The hash of the listed file `name`. It reads the file only if its last write did not end.
    pub fn hash(&self, name: &str) -> Option<u64> {
        match *self.entries.get(name)? {
            ManifestEntry::Written(hash) => Some(hash),
            interrupted => interrupted.verify(&self.folder.join(name)),
        }
    }

    /// Returns whether `name` was listed. Its lines stay until [`Self::compact`].
    pub fn forget(&mut self, name: &str) -> bool {
        self.entries.swap_remove(name).is_some()
    }

    /// Forgets the files that are gone, or have been edited.
    pub fn forget_changed(&mut self) {
        self.entries.retain(|name, entry| entry.verify(&self.folder.join(name)).is_some());
    }

    /// Says that a write to `name` begins, which keeps a start with the hash `kept`, and ends with the hash `after`.
    pub fn announce(&mut self, name: &str, kept: u64, after: u64) -> Result<()> {
        self.add_lines(name, &[kept, after, BEING_WRITTEN])?;
        self.entries.insert(name.to_owned(), ManifestEntry::Announced { kept, after });
        Ok(())
    }

    /// Says that the file `name` now has this `hash`.
    pub fn note(&mut self, name: &str, hash: u64) -> Result<()> {
        self.entries.insert(name.to_owned(), ManifestEntry::Written(hash));
        self.add_lines(name, &[hash])
    }

    /// Adds all the lines or none, since a part of an announcement would disown its file.
    fn add_lines(&mut self, name: &str, hashes: &[u64]) -> Result<()> {
        let text: String = hashes.iter().map(|&hash| line(name, hash)).collect();
        let file = &mut self.lock.file;
        let length = file.seek(SeekFrom::End(0)).map_err(cannot_write(&self.lock.path))?;
        let written = file.write_all(text.as_bytes());
        if written.is_err() {
            let _ = file.set_len(length);
        }
        written.map_err(cannot_write(&self.lock.path))
    }

    /// Writes it again, with one line for each file that is still there.
    pub fn compact(&mut self) -> Result<()> {
        let mut text = format!("{HEADER}\n");
        let mut entries = IndexMap::new();
        for name in self.names().filter(|name| exists(&self.folder.join(name))) {
            if let Some(hash) = self.hash(name) {
                text += &line(name, hash);
                entries.insert(name.clone(), ManifestEntry::Written(hash));
            }
        }
        self.entries = entries;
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
fn parse(file: &File) -> Option<IndexMap<String, ManifestEntry>> {
    let text = io::read_to_string(file.take(1 << 30)).ok()?;
    // A full disk can leave half a line.
    let mut lines = text.rfind('\n').map_or(&text[..], |end| &text[..end]).lines();
    if lines.next().is_some_and(|header| header != HEADER) {
        return None;
    }
    let mut last_lines: IndexMap<&str, [u64; 3]> = IndexMap::new();
    for line in lines {
        let (hash, name) =
            line.split_once(' ').filter(|(_, name)| Path::new(name).file_name() == Some(name.as_ref()))?;
        let hashes = last_lines.entry(name).or_insert([BEING_WRITTEN; 3]);
        *hashes = [hashes[1], hashes[2], u64::from_str_radix(hash, 16).ok()?];
    }
    Some(
        last_lines
            .into_iter()
            .map(|(name, hashes)| (name.to_owned(), ManifestEntry::from_lines(hashes)))
            .collect(),
    )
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

/// Whether any start of the file, but the empty one, has the hash `wanted`.
fn starts_with(path: &Path, wanted: u64) -> io::Result<bool> {
    let mut so_far = hash(&[]);
    for byte in BufReader::with_capacity(1 << 16, File::open(path)?).bytes() {
        so_far = extend_hash(so_far, &[byte?]);
        if so_far == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}
