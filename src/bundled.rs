//! The experiments and meshes that are embedded in the binary.

use crate::error::{Error, Result, unknown};

macro_rules! embed {
    ($folder:literal, $extension:literal, [$($name:literal),* $(,)?]) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name, $extension)))),*]
    };
}

/// Names and texts. The first is what `demo` runs by default.
pub const EXPERIMENTS: &[(&str, &str)] = embed!(
    "experiments",
    ".toml",
    [
        "stability",
        "cantilever",
        "bracket",
        "materials",
        "viscous-beam",
        "spinning-top",
        "twist",
        "tension",
        "refinement",
    ]
);

const MESHES: &[(&str, &str)] = embed!(
    "example-meshes",
    "",
    [
        "single-tet.mesh",
        "cube.mesh",
        "sphere.mesh",
        "ellipsoid.mesh",
        "cone.mesh",
        "beam.mesh",
        "bracket.mesh",
    ]
);

/// How the bundled experiments refer to their meshes.
const MESH_FOLDER: &str = "../example-meshes/";

pub fn experiment(name: &str) -> Result<&'static str> {
    let found = EXPERIMENTS.iter().find(|(known, _)| *known == name.strip_suffix(".toml").unwrap_or(name));
    found.map(|(_, text)| *text).ok_or_else(|| {
        Error::new(
            "bundled experiments",
            unknown("experiment", name, EXPERIMENTS.iter().map(|(name, _)| *name)),
        )
    })
}

pub fn mesh(path: &str) -> Option<&'static str> {
    let name = path.strip_prefix(MESH_FOLDER)?;
    MESHES.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// The names and texts of the files that let an experiment run from any one folder.
pub fn standalone_files(name: &str) -> Result<Vec<(String, String)>> {
    let text = experiment(name)?;
    let mut files = vec![(format!("{}.toml", name.trim_end_matches(".toml")), text.replace(MESH_FOLDER, ""))];
    let used = MESHES.iter().filter(|(mesh, _)| text.contains(&format!("{MESH_FOLDER}{mesh}")));
    files.extend(used.map(|(mesh, text)| (mesh.to_string(), text.to_string())));
    Ok(files)
}
