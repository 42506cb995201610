//! The envelope of the stored binary formats: one line of text, then CBOR.
//!
//! The line is `# stiffstep KIND, format N, HASH`. A file that belongs to one experiment has that experiment's hash
//! before the hash of its own contents.

use fnv::FnvHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::Hasher;

pub struct Envelope<'a> {
    pub format: u32,
    /// The hash of the experiment that the file belongs to.
    pub owner: Option<u64>,
    contents: &'a [u8],
}

/// Why a file cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unreadable {
    /// It does not start as a file of this kind does.
    Foreign,
    /// A later release wrote it, in this format.
    Later(u32),
    Damaged,
}

impl<'a> Envelope<'a> {
    /// The bytes of a file of this `kind` that holds `value`.
    pub fn seal(kind: &str, format: u32, owner: Option<u64>, value: &impl Serialize) -> Vec<u8> {
        let mut contents = Vec::new();
        ciborium::into_writer(value, &mut contents).expect("writing to memory cannot fail");
        let owner = owner.map_or(String::new(), |owner| format!("{owner:016x} "));
        let header = format!("# stiffstep {kind}, format {format}, {owner}{:016x}\n", hash(&contents));
        [header.as_bytes(), &contents].concat()
    }

    /// Checks the header and the hash of a file of this `kind`, in a format up to `latest`.
    pub fn open(bytes: &'a [u8], kind: &str, latest: u32) -> Result<Self, Unreadable> {
        let start = format!("# stiffstep {kind}, format ");
        let rest = bytes.strip_prefix(start.as_bytes()).ok_or(Unreadable::Foreign)?;
        let end = rest.iter().position(|&byte| byte == b'\n').ok_or(Unreadable::Damaged)?;
        let (header, contents) = (String::from_utf8_lossy(&rest[..end]), &rest[end + 1..]);
        let (format, hashes) = header.split_once(", ").unwrap_or((&header, ""));
        let format = format.parse().map_err(|_| Unreadable::Damaged)?;
        if format > latest {
            return Err(Unreadable::Later(format));
        }
        let hashes: Result<Vec<u64>, _> =
            hashes.split(' ').map(|hash| u64::from_str_radix(hash, 16)).collect();
        match hashes.as_deref() {
            Ok([owner @ .., own]) if *own == hash(contents) => {
                Ok(Self { format, owner: owner.first().copied(), contents })
            }
            _ => Err(Unreadable::Damaged),
        }
    }

    pub fn value<T: DeserializeOwned>(&self) -> Result<T, Unreadable> {
        ciborium::from_reader(self.contents).map_err(|_| Unreadable::Damaged)
    }
}

/// FNV-1a, which is enough to notice an edit.
pub fn hash(bytes: &[u8]) -> u64 {
    extend_hash(FnvHasher::default().finish(), bytes)
}

/// The hash of some bytes that have this `hash`, followed by `bytes`.
pub fn extend_hash(hash: u64, bytes: &[u8]) -> u64 {
    let mut hasher = FnvHasher::with_key(hash);
    hasher.write(bytes);
    hasher.finish()
}
