//! `init`.

use super::Reply;
use crate::bundled;
use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Copies the experiment `name` and its meshes into `folder`, or the current folder. It overwrites nothing.
pub fn copy(name: &str, folder: Option<&Path>) -> Result<Reply> {
    let folder = folder.unwrap_or(Path::new(""));
    let files: Vec<(PathBuf, String)> =
        bundled::standalone_files(name)?.into_iter().map(|(name, text)| (folder.join(name), text)).collect();
    let is_there = |path: &Path, text: &str| {
        path.is_file() && fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
    };
    let missing: Vec<_> = files.iter().filter(|(path, text)| !is_there(path, text)).collect();
    if let Some((path, _)) = missing.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::in_file(
            path,
            "this file exists and differs from the bundled one; move it, or choose another folder with --out",
        ));
    }
    for (path, text) in missing {
        let written =
            fs::create_dir_all(folder).and_then(|()| File::create_new(path)?.write_all(text.as_bytes()));
        written.map_err(|error| Error::in_file(path, format!("cannot write it: {error}")))?;
    }
    let paths: Vec<String> = files.iter().map(|(path, _)| path.display().to_string()).collect();
    let lines = vec![
        format!("Copied {}.", paths.join(" and ")),
        format!("Edit it, then: stiffstep run {}", paths[0]),
    ];
    Ok(Reply { lines, json: serde_json::json!({ "files": paths }), failure: Vec::new() })
}
