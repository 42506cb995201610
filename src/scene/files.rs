//! Reading the files that an experiment consists of.

use crate::bundled;
use indexmap::IndexMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Larger than any mesh within the limit on elements.
const MAX_MESH_MIB: u64 = 4096;

/// Reads a whole text file in UTF-8, or in UTF-16 with a byte-order mark as Windows shells write it.
pub fn read_text(path: &Path, max_mib: u64) -> Result<String, String> {
    let metadata = std::fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if metadata.len() > max_mib << 20 {
        return Err(format!("it holds {} bytes, and the limit is {max_mib} MiB", metadata.len()));
    }
    let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
            .map_err(|error| error.to_string())
    };
    match &bytes[..] {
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
    texts: Mutex<IndexMap<String, Arc<str>>>,
}

impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, texts: Mutex::default() }
    }

    fn texts(&self) -> MutexGuard<'_, IndexMap<String, Arc<str>>> {
        self.texts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.as_deref().unwrap_or(Path::new("")).join(name)
    }

    pub fn read(&self, name: &str) -> Result<Arc<str>, String> {
        let mut texts = self.texts();
        if !texts.contains_key(name) {
            let path = self.path(name);
            let text = match bundled::input(name).filter(|_| self.folder.is_none()) {
                Some(text) => text.into(),
                None => read_text(&path, MAX_MESH_MIB)
                    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?
                    .into(),
            };
            texts.insert(name.to_owned(), text);
        }
        Ok(texts[name].clone())
    }

    /// For each name in the experiment, a file name for its copy that is not in `taken`, and its text.
    pub fn copies(&self, taken: &[String]) -> IndexMap<String, (String, Arc<str>)> {
        let mut copies: IndexMap<String, (String, Arc<str>)> = IndexMap::new();
        for (name, text) in self.texts().iter() {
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
