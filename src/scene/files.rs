//! Reading the files that an experiment consists of.

use crate::bundled;
use crate::error::{Error, Result};
use crate::mesh::{self, Source};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const BYTES_PER_TASK: usize = 1 << 21;

pub type Bytes = Arc<Vec<u8>>;

/// Larger than any mesh within the limit on elements.
const MAX_MESH_MIB: u64 = 4096;

fn read_bytes(path: &Path, max_mib: u64) -> Result<Vec<u8>, String> {
    let metadata = std::fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if metadata.len() > max_mib << 20 {
        return Err(format!("it holds {} bytes, and the limit is {max_mib} MiB", metadata.len()));
    }
    // Most of the time goes into touching new pages, which threads can share.
    let mut bytes = vec![0; metadata.len() as usize];
    let read = |(index, part): (usize, &mut [u8])| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * BYTES_PER_TASK) as u64)).and_then(|_| file.read_exact(part))
    };
    let outcome = if bytes.len() <= BYTES_PER_TASK {
        read((0, &mut bytes))
    } else {
        bytes.par_chunks_mut(BYTES_PER_TASK).enumerate().try_for_each(read)
    };
    outcome.map(|()| bytes).map_err(|error| error.to_string())
}

pub fn read_text(path: &Path, max_mib: u64) -> Result<String, String> {
    decode(&read_bytes(path, max_mib)?)
}

/// UTF-8, or UTF-16 with a byte-order mark as Windows shells write it.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
            .map_err(|error| error.to_string())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Old encodings turn up in comments. Anywhere else, the parser reports the replacement character.
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Ok(String::from_utf8_lossy(rest).into_owned()),
    }
}

/// The files that an experiment names. Each is read once, and kept to be copied beside the results.
pub struct Files {
    /// `None` for a bundled experiment, whose other files are looked for in the current folder.
    folder: Option<PathBuf>,
    contents: Mutex<IndexMap<String, Bytes>>,
    /// Each mesh of several files, with one of the others.
    companions: Mutex<IndexSet<(String, String)>>,
}

impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, contents: Mutex::default(), companions: Mutex::default() }
    }

    fn contents(&self) -> MutexGuard<'_, IndexMap<String, Bytes>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.as_deref().unwrap_or(Path::new("")).join(name)
    }

    pub fn read_text(&self, name: &str) -> Result<String, String> {
        decode(&self.read(name)?)
    }

    /// `unreadable` places the error for a file that cannot be opened.
    pub fn read_mesh(&self, name: &str, unreadable: impl Fn(String) -> Error) -> Result<Source> {
        mesh::read(&self.path(name), &self.read(name).map_err(unreadable)?, &|other| {
            let other = Path::new(name).with_file_name("").join(other).to_string_lossy().into_owned();
            let bytes = self.read(&other)?;
            self.companions
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert((name.to_owned(), other.clone()));
            Ok((self.path(&other), bytes))
        })
    }

    /// The contents of a file that has been read, and of any others that are part of it.
    pub fn whole(&self, name: &str) -> Vec<Bytes> {
        let (contents, companions) =
            (self.contents(), self.companions.lock().unwrap_or_else(PoisonError::into_inner));
        let others = companions.iter().filter(|(mesh, _)| mesh == name).map(|(_, other)| other.as_str());
        [name].into_iter().chain(others).filter_map(|name| contents.get(name).cloned()).collect()
    }

    fn read(&self, name: &str) -> Result<Bytes, String> {
        if let Some(bytes) = self.contents().get(name) {
            return Ok(bytes.clone());
        }
        let path = self.path(name);
        let bytes = match bundled::input(name).filter(|_| self.folder.is_none()) {
            Some(text) => text.into(),
            None => read_bytes(&path, MAX_MESH_MIB)
                .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?,
        };
        Ok(self.contents().entry(name.to_owned()).or_insert(Arc::new(bytes)).clone())
    }

    /// For each name in the experiment, a file name for its copy that is not in `taken`, and its text.
    pub fn copies(&self, taken: &[String]) -> IndexMap<String, (String, Bytes)> {
        let mut copies: IndexMap<String, (String, Bytes)> = IndexMap::new();
        for (name, text) in self.contents().iter() {
            let base = Path::new(name)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .replace(char::is_control, "_");
            let is_free = |copy: &String| {
                !taken
                    .iter()
                    .chain(copies.values().map(|(other, _)| other))
                    .any(|other| other.eq_ignore_ascii_case(copy))
            };
            let copy = std::iter::once(base.clone())
                .chain((2..).map(|number| format!("{number}-{base}")))
                .find(is_free);
            copies.insert(name.clone(), (copy.unwrap_or(base), text.clone()));
        }
        copies
    }
}
