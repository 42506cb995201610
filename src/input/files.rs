//! Reading the files that an experiment consists of.

use crate::bundled;
use crate::error::{Error, Result};
use crate::io::{decode, read_bytes};
use crate::mesh::{self, Source};
use indexmap::{IndexMap, IndexSet};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub type Bytes = Arc<Vec<u8>>;

/// Larger than any mesh within the limit on elements.
const MAX_MESH_MIB: u64 = 4096;

/// The files that an experiment names. Each is read once, and kept to be copied beside the results.
pub struct Files {
    /// `None` for a bundled experiment, whose other files are looked for in the current folder.
    folder: Option<PathBuf>,
    /// Files that are in memory, and stand in for any of their names on disk.
    supplied: IndexMap<String, Bytes>,
    contents: Mutex<IndexMap<String, Bytes>>,
    /// Each mesh of several files, with one of the others.
    companions: Mutex<IndexSet<(String, String)>>,
}

impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self::with_supplied(folder, IndexMap::new())
    }

    pub fn with_supplied(folder: Option<PathBuf>, supplied: IndexMap<String, Bytes>) -> Self {
        Self { folder, supplied, contents: Mutex::default(), companions: Mutex::default() }
    }

    fn contents(&self) -> MutexGuard<'_, IndexMap<String, Bytes>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let folder = self.folder.as_deref().filter(|_| !self.supplied.contains_key(name));
        folder.unwrap_or(Path::new("")).join(name)
    }

    pub fn read_text(&self, name: &str) -> Result<String, String> {
        Ok(decode(&self.read(name)?).into_owned())
    }

    /// `unreadable` places the error for a file that cannot be opened.
    pub fn read_mesh(&self, name: &str, unreadable: impl Fn(String) -> Error) -> Result<Source> {
        self.read_with(mesh::read, name, unreadable)
    }

    /// The same for a mesh of lines.
    pub fn read_lines(&self, name: &str, unreadable: impl Fn(String) -> Error) -> Result<Source> {
        self.read_with(mesh::read_lines, name, unreadable)
    }

    fn read_with(
        &self,
        reader: fn(&Path, &[u8], &mesh::Companions) -> Result<Source>,
        name: &str,
        unreadable: impl Fn(String) -> Error,
    ) -> Result<Source> {
        reader(&self.path(name), &self.read(name).map_err(unreadable)?, &|other| {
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

    /// The path of each file that has been read from the disk.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.contents()
            .keys()
            .filter(|name| self.embedded(name).is_none() && !self.supplied.contains_key(*name))
            .map(|name| self.path(name))
            .collect()
    }

    fn embedded(&self, name: &str) -> Option<&'static str> {
        bundled::input(name).filter(|_| self.folder.is_none())
    }

    fn read(&self, name: &str) -> Result<Bytes, String> {
        if let Some(bytes) = self.contents().get(name) {
            return Ok(bytes.clone());
        }
        let path = self.path(name);
        let bytes = match (self.supplied.get(name), self.embedded(name)) {
            (Some(bytes), _) => bytes.clone(),
            (None, Some(text)) => Arc::new(text.into()),
            (None, None) => read_bytes(&path, MAX_MESH_MIB)
                .map(Arc::new)
                .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?,
        };
        Ok(self.contents().entry(name.to_owned()).or_insert(bytes).clone())
    }

    /// For each name in the experiment, a file name for its copy that is not in `taken`, and its text.
    pub fn copies(&self, taken: &[String]) -> IndexMap<String, (String, Bytes)> {
        let mut copies: IndexMap<String, (String, Bytes)> = IndexMap::new();
        // Some file systems ignore letter case.
        let mut taken: HashSet<String> = taken.iter().map(|name| name.to_ascii_lowercase()).collect();
        let mut tried: HashMap<String, usize> = HashMap::new();
        for (name, text) in self.contents().iter() {
            let base = Path::new(name)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .replace(char::is_control, "_");
            let number = tried.entry(base.to_ascii_lowercase()).or_insert(0);
            let copy = loop {
                *number += 1;
                let copy = if *number == 1 { base.clone() } else { format!("{number}-{base}") };
                if taken.insert(copy.to_ascii_lowercase()) {
                    break copy;
                }
            };
            copies.insert(name.clone(), (copy, text.clone()));
        }
        copies
    }
}
