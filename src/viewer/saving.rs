//! What the viewer writes into the results folder. Each file gets a new number, so nothing is ever replaced.

use super::viewed::ViewedExperiment;
use super::world::World;
use crate::config::StepSize;
use crate::error::Result;
use crate::input::{Count, Positive};
use crate::results::Folder;
use std::path::{Path, PathBuf};

/// For an experiment that had no length.
const DEFAULT_STEPS: Count = Count(300);

fn unused_name(folder: &Path, stem: &str, extension: &str) -> String {
    let mut names = (1..).map(|number| format!("{stem}-{number}.{extension}"));
    names.find(|name| folder.join(name).symlink_metadata().is_err()).expect("there is no end of numbers")
}

pub fn bake(folder: &Path, world: &dyn World) -> Result<PathBuf> {
    let name = unused_name(folder, "baked", "obj");
    Folder::open(folder, std::slice::from_ref(&name), |_| false)?.write(&name, world.bake())?;
    Ok(folder.join(name))
}

/// The first pane as an experiment, beside copies of the files that it reads.
pub fn save(folder: &Path, viewed: &ViewedExperiment, world: &dyn World) -> Result<PathBuf> {
    let (name, mut spec) = (unused_name(folder, "saved", "toml"), viewed.panes[0].spec.clone());
    world.amend(&mut spec);
    if let Some(choice) = &viewed.choice {
        spec.time.dt.get_or_insert(StepSize::Seconds(Positive(choice.dt)));
        spec.time.steps = spec.time.steps.or(spec.time.duration.is_none().then_some(DEFAULT_STEPS));
    }
    let is_there = |name: &str, bytes: &[u8]| std::fs::read(folder.join(name)).is_ok_and(|own| own == bytes);
    let present = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let inputs = viewed.files.copies(&[]);
    let taken: Vec<String> = present
        .filter(|name| !inputs.values().any(|(copy, bytes)| copy == name && is_there(name, bytes)))
        .collect();
    let copies = viewed.files.copies(&taken);
    let needed: Vec<_> = copies.values().filter(|(copy, bytes)| !is_there(copy, bytes)).collect();
    let planned: Vec<String> = needed.iter().map(|(copy, _)| copy.clone()).chain([name.clone()]).collect();
    let mut results = Folder::open(folder, &planned, |_| false)?;
    for (copy, bytes) in needed {
        results.write(copy, &**bytes)?;
    }
    results.write(
        &name,
        spec.to_toml(&viewed.panes[0].document, &|input| copies.get(input).map(|(copy, _)| copy.clone())),
    )?;
    Ok(folder.join(name))
}
