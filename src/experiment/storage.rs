//! An experiment as bytes, to hand to another process or to keep.

use super::Experiment;
use crate::error::{Error, Result};
use crate::input::{Document, StoredDocument};
use crate::io::{Envelope, Unreadable};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

const KIND: &str = "experiment";
const FORMAT: u32 = 1;

/// The names of these fields are the format.
#[derive(Deserialize, Serialize)]
struct StoredExperiment {
    name: String,
    document: StoredDocument,
    folder: Option<OsString>,
    file: Option<OsString>,
    supplied: Vec<(String, ByteBuf)>,
}

impl Experiment {
    /// All of it, with its settings and its [supplied files](Self::supply_file). Files on disk are only named.
    pub fn to_bytes(&self) -> Vec<u8> {
        let supplied =
            self.supplied.iter().map(|(name, bytes)| (name.clone(), ByteBuf::from(bytes.to_vec())));
        let stored = StoredExperiment {
            name: self.name.clone(),
            document: self.document.stored(),
            folder: self.folder.clone().map(PathBuf::into_os_string),
            file: self.file.clone().map(PathBuf::into_os_string),
            supplied: supplied.collect(),
        };
        Envelope::seal(KIND, FORMAT, None, &stored)
    }

    /// Reads what [`Self::to_bytes`] of this release, or of an earlier one, has written.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let stored = Envelope::open(bytes, KIND, FORMAT).and_then(|envelope| envelope.value());
        let StoredExperiment { name, document, folder, file, supplied } = stored.map_err(|unreadable| {
            let cause = match unreadable {
                Unreadable::Later(format) => format!("it is of format {format}, from a later release"),
                Unreadable::Foreign | Unreadable::Damaged => "it is damaged".to_owned(),
            };
            Error::new("the stored experiment", cause)
        })?;
        Ok(Self {
            name,
            document: Document::restored(document),
            folder: folder.map(PathBuf::from),
            file: file.map(PathBuf::from),
            supplied: supplied.into_iter().map(|(name, bytes)| (name, Arc::new(bytes.into_vec()))).collect(),
        })
    }
}
