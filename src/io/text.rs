//! Reading a file, and decoding it as text.

use crate::machine::require_memory;
use encoding_rs::{Encoding, UTF_8};
use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const BYTES_PER_TASK: usize = 1 << 21;

/// The error is the cause alone.
pub fn read_bytes(path: &Path, max_mib: u64) -> Result<Vec<u8>, String> {
    let metadata = std::fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if metadata.len() > max_mib << 20 {
        return Err(format!("it holds {} bytes, and the limit is {max_mib} MiB", metadata.len()));
    }
    require_memory(metadata.len() as f64).map_err(|shortage| format!("it {shortage}"))?;
    // Most of the time goes into page faults, which threads can take in parallel.
    let mut bytes = vec![0; metadata.len() as usize];
    let parts = bytes.chunks_mut(BYTES_PER_TASK).enumerate();
    let outcomes = crate::math::parallel::map(parts, |(index, part)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * BYTES_PER_TASK) as u64))?;
        file.read_exact(part)
    });
    outcomes.into_iter().collect::<Result<(), _>>().map_err(|error| error.to_string())?;
    Ok(bytes)
}

pub fn read_text(path: &Path, max_mib: u64) -> Result<String, String> {
    Ok(decode(&read_bytes(path, max_mib)?).into_owned())
}

/// UTF-8, or what a byte-order mark names: Windows shells write UTF-16. A malformed byte becomes U+FFFD, which is
/// harmless in a comment and which a parser reports anywhere else.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// For a file that may be binary. Only one with a byte-order mark is decoded, into UTF-8.
pub fn without_bom(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some(_) => Cow::Owned(decode(bytes).into_owned().into_bytes()),
        None => Cow::Borrowed(bytes),
    }
}
