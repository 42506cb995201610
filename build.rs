//! Sets `STIFFSTEP_BUILD` to a hash of the source and its dependencies. A checkpoint's solver cache is read only by a
//! build with that hash.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        path.hash(hasher);
        fs::read(path)?.hash(hasher);
    } else if path.is_dir() {
        let mut entries =
            fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        for entry in entries {
            hash_tree(&entry, hasher)?;
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for name in ["src", "Cargo.toml", "Cargo.lock"] {
        // Cargo would build again every time if it were told to watch a missing file.
        if Path::new(name).exists() {
            hash_tree(Path::new(name), &mut hasher)?;
            println!("cargo::rerun-if-changed={name}");
        }
    }
    println!("cargo::rustc-env=STIFFSTEP_BUILD={:016x}", hasher.finish());
    Ok(())
}
