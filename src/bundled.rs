//! The experiments, with their meshes and other inputs, that are embedded in the binary.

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
        "bounce",
        "bracket",
        "weld",
        "materials",
        "viscous-beam",
        "spinning-top",
        "twist",
        "tension",
        "refinement",
        "pluck",
        "shaken-truss",
        "convergence",
        "advise",
        "overtake",
        "precision-beam",
        "precision-spin",
        "precision-impact",
        "long-run",
        "tolerances",
        "spectrum",
        "spun-spring",
        "long-steps",
        "tumble",
        "ledger",
        "solvers",
        "vbd-sweeps",
        "modes",
        "bimaterial",
        "response",
        "mesh-sweep",
        "pipe",
        "frames",
        "side-by-side",
        "scramble",
        "bent-bars",
        "plastic-loop",
        "plastic-stability",
        "notched-plate",
        "brittle-ductile",
        "warped",
        "tet-fall-explicit",
        "tet-fall-implicit",
        "cube-fall-explicit",
        "cube-fall-implicit",
        "sphere-fall-explicit",
        "sphere-fall-implicit",
        "ellipsoid-fall-explicit",
        "ellipsoid-fall-implicit",
        "pile",
        "fold",
        "braid",
        "rollers",
        "twisted-mat",
        "mangle",
        "compactor",
        "shatter",
        "contact-stability",
        "thread",
        "thread-gains",
        "thread-springs",
        "thread-at-rest",
        "hair",
        "coil-spring",
        "plectoneme",
        "curled-hair",
        "drape",
        "drape-barrier",
        "balloon",
        "flag",
        "tear",
        "roof",
        "rolled-strip",
        "shell-drape",
        "shell-stability",
        "pbd-stiffness",
        "cloth-solvers",
        "ensemble",
        "arm",
        "four-bar",
        "jansen",
        "jansen-fit",
        "jansen-random",
        "fit-beam",
        "fit-truss",
        "deepwarp",
        "train-neo-hookean",
        "train-stvk",
        "train-corotated",
    ]
);

/// By their paths from the experiments' folder.
const INPUTS: &[(&str, &str)] = embed!(
    "experiments",
    "",
    [
        "../example-meshes/single-tet.mesh",
        "../example-meshes/cube.mesh",
        "../example-meshes/sphere.mesh",
        "../example-meshes/ellipsoid.mesh",
        "../example-meshes/sphere.msh",
        "../example-meshes/ellipsoid.msh",
        "../example-meshes/cone.msh",
        "../example-meshes/beam.mesh",
        "../example-meshes/beam-fine.mesh",
        "../example-meshes/bracket.mesh",
        "../example-meshes/bracket.msh",
        "../example-meshes/notched-plate.mesh",
        "../example-meshes/notched-bar.mesh",
        "../example-meshes/notched-bar-fine.mesh",
        "../example-meshes/tile.mesh",
        "../example-meshes/two-blocks.mesh",
        "../example-meshes/pipe.msh",
        "../example-meshes/roller.obj",
        "../example-meshes/balloon.obj",
        "../example-meshes/roof.obj",
        "inputs/ground-motion.csv",
        "inputs/stride.csv",
        "inputs/beam-markers.csv",
        "inputs/truss-markers.csv",
    ]
);

pub fn experiment(name: &str) -> Result<&'static str> {
    let found = EXPERIMENTS.iter().find(|(known, _)| *known == name.strip_suffix(".toml").unwrap_or(name));
    found.map(|(_, text)| *text).ok_or_else(|| {
        Error::new(
            "bundled experiments",
            unknown("experiment", name, EXPERIMENTS.iter().map(|(name, _)| *name)),
        )
    })
}

pub fn input(path: &str) -> Option<&'static str> {
    INPUTS.iter().find(|(known, _)| *known == path).map(|(_, text)| *text)
}

/// The names and texts of the files that let an experiment run from any one folder.
pub fn standalone_files(name: &str) -> Result<Vec<(String, String)>> {
    let text = experiment(name)?;
    let mut files = vec![(format!("{}.toml", name.trim_end_matches(".toml")), text.to_owned())];
    for (path, contents) in INPUTS.iter().filter(|(path, _)| text.contains(path)) {
        let file = path.rsplit('/').next().unwrap_or(path);
        files[0].1 = files[0].1.replace(path, file);
        files.push((file.to_owned(), contents.to_string()));
    }
    Ok(files)
}
