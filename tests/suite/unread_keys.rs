//! Every key of the schema, under every study and every kind of method: it changes the results, or it is reported or
//! refused. And a key that is reported changes nothing. `tests/pairings/keys.txt` has a change of each.

use crate::harness::*;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use stiffstep::{Experiment, Registry};
use toml::{Table, Value};

const SUPPORT: &str = "pin.wall.box = { min = [-1, -1, -1], max = [0.06, 2, 1] }
probe.tip = { at = [0.18, 0.1, 0.1], snap = true }
time = { dt = 0.004, steps = 4 }";

#[rustfmt::skip]
const SCENES: [(&str, &str); 7] = [
    ("solid", "box = { size = [0.2, 0.1, 0.1], cells = [2, 1, 1] }, element = 'linear', young = 3e4, poisson = 0.3, density = 1000"),
    ("cloth", "grid = { size = [0.2, 0.1], cells = [2, 1] }, density = 1, stiffness = 20"),
    ("shell", "grid = { size = [0.2, 0.1], cells = [2, 1] }, thickness = 1e-3, young = 3e4, poisson = 0.3, density = 1000"),
    ("strand", "from = [0, 0, 0], to = [0.2, 0.001, 0], particles = 3, mass = 0.01, stiffness = 20"),
    ("network", "points = [[0, 0, 0], [0, 0.1, 0], [0.1, 0, 0], [0.2, 0.1, 0]], masses = 0.01, bonds = [[0, 2], [1, 2], [2, 3], [1, 3]], stiffness = 20"),
    ("rod", "from = [0, 0, 0], to = [0.2, 0.001, 0], segments = 4, radius = 0.01, young = 3e4, poisson = 0.3, density = 1000"),
    ("linkage", "points = { axle = [0, 0], pivot = [4, 0], pin = [1, 0], knuckle = [3.5, 2.5], pen = [1.2, 2.8] }, links = { crank = ['axle', 'pin'], coupler = ['pin', 'knuckle', 'pen'], rocker = ['pivot', 'knuckle'] }, fixed = ['axle', 'pivot'], drive = 'crank'"),
];

#[rustfmt::skip]
const FILES: [(&str, &str); 11] = [
    ("line.obj", "v 0 0 0\nv .05 0 0\nv .2 0 0\nl 1 2 3\n"),
    ("bent.obj", "v 0 0 0\nv .05 0 0\nv .2 .02 0\nl 1 2 3\n"),
    ("parted.mesh", "v 0 0 0\nv 0 .1 0\nv 0 0 .1\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nv .1 0 0\nv .2 .1 .1\nt 0 1 2 3\nt 4 5 6 7\n"),
    ("tets.mesh", "v 0 0 0\nv 0 .1 0\nv 0 0 .1\nv .1 0 0\nv .2 .1 .1\nt 0 1 2 3\nt 1 2 3 4\n"),
    ("longer.mesh", "v 0 0 0\nv 0 .1 0\nv 0 0 .1\nv .1 0 0\nv .22 .1 .1\nt 0 1 2 3\nt 1 2 3 4\n"),
    ("tets.inp", "*NODE\n1,0,0,0\n2,0,.1,0\n3,0,0,.1\n4,.1,0,0\n5,.2,.1,.1\n*ELEMENT,TYPE=C3D4\n1,1,2,3,4\n*ELEMENT,TYPE=C3D4,ELSET=far\n2,2,3,4,5\n*NSET,NSET=tip\n4\n"),
    ("floor.obj", "v -1 -2e-4 -1\nv 3 -2e-4 -1\nv -1 -2e-4 3\nf 1 3 2\n"),
    ("folded.obj", "v -.2 0 -.1\nv .05 0 -.1\nv .05 0 .3\nv .02 3e-4 0\nv .03 3e-4 .1\nv .07 3e-4 .05\nf 1 3 2\nf 4 5 6\n"),
    ("target.csv", "time,tip.uy\n0.008,-3e-4\n0.016,-1e-3\n"),
    ("path.csv", "x,y\n1.2,2.8\n1,3\n0.5,2.5\n"),
    ("other.csv", "time,tip.uy,x,y\n0.008,-4e-4,1.2,2.8\n0.012,-7e-4,1,3.1\n0.016,-1e-3,0.5,2.5\n"),
];

/// Declares a test for each sort of run, from its name and its settings.
macro_rules! runs {
    ($($name:ident: $settings:literal,)*) => {
        const RUNS: &[&str] = &[$($settings),*];
        $(#[test] fn $name() { walk(stringify!($name), $settings) })*
    };
}

runs! {
    simulation: "",
    explicit: "time.integrator='verlet'",
    linearized: "time.integrator='linearized-euler'",
    projective: "time.integrator='projective'",
    pbd: "time.integrator='pbd'",
    xpbd: "time.integrator='xpbd'",
    follow_the_leader: "time.integrator='dftl'",
    deepwarp: "time.integrator='deepwarp'",
    stability: "study={kind='stability',dt=[0.004],min_steps=4} ; time.integrator='backward-euler'",
    convergence: "study={kind='convergence',dt=[0.004]} ; time.integrator='backward-euler'",
    advise: "study={kind='advise',error=0.3,integrators=['backward-euler']}",
    spectrum: "study={kind='spectrum',omega_dt=[1],integrators=['symplectic-euler']}",
    compare: "study={kind='compare',integrators=['backward-euler']}",
    solvers: "study={kind='solvers',solvers=['auto']}",
    modes: "study={kind='modes',count=6}",
    preloaded_modes: "study={kind='modes',count=6} ; time.start='static'",
    statics: "study={kind='static',steps=2}",
    sweep: "study={kind='sweep',vary={key='parameters.unused',values=[1]}}",
    sweep_of_statics: "study={kind='sweep',of='static',vary={key='parameters.unused',values=[1]}}",
    sweep_of_modes: "study={kind='sweep',of='modes',count=6,vary={key='parameters.unused',values=[1]}}",
    ensemble: "study={kind='ensemble',replicas=1,perturb=0.01} ; time.integrator='backward-euler'",
    ensemble_in_lanes: "study={kind='ensemble',replicas=2,perturb=0.01}",
    fit: "study={kind='fit',parameters=['gravity.1'],target='target.csv',iterations=0}",
    train: "study={kind='train',directions=1,steps=1,epochs=1,rotation=10}",
    kinematics: "study={kind='kinematics',steps=4}",
    design: "study={kind='design',point='pen',target='path.csv',method='random-search',samples=2}",
}

/// A line of `keys.txt`, for one of its scenes.
struct Change {
    scene: String,
    preparation: String,
    settings: String,
    /// The runs that read it to no effect.
    unchanged_in: String,
}

fn changes() -> Vec<Change> {
    let text = fs::read_to_string(project("tests/pairings/keys.txt")).unwrap();
    let mut changes = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let fields: Vec<&str> = line.split('|').map(str::trim).collect();
        for scene in fields[0].split(' ') {
            let field =
                |place: usize| fields.get(place).unwrap_or(&"").replace("BODY", &format!("{scene}.b"));
            changes.push(Change {
                scene: scene.to_owned(),
                preparation: field(1),
                settings: field(2),
                unchanged_in: field(3),
            });
        }
    }
    changes
}

/// Each dotted key with its value. The value `none` removes the key.
fn settings(text: &str) -> impl Iterator<Item = (&str, Option<Value>)> {
    let pairs = text.split(" ; ").filter_map(|setting| setting.split_once('='));
    pairs.map(|(key, value)| (key, (value != "none").then(|| value.parse().expect(value))))
}

fn experiment(run: &str, change: &Change, is_changed: bool) -> String {
    let (kind, keys) = SCENES.into_iter().find(|(kind, _)| *kind == change.scene).unwrap();
    let support = if kind == "linkage" { "output.video = false" } else { SUPPORT };
    let mut root: Table = format!("{kind}.b = {{ {keys} }}\n{support}").parse().unwrap();
    for text in [run, &change.preparation, if is_changed { &change.settings } else { "" }] {
        for (key, value) in settings(text) {
            let mut names = key.split('.');
            let (last, mut table) = (names.next_back().unwrap(), &mut root);
            for name in names {
                table = table.entry(name).or_insert(Table::new().into()).as_table_mut().unwrap();
            }
            match value {
                Some(value) => table.insert(last.to_owned(), value),
                None => table.remove(last),
            };
        }
    }
    // Each of these methods steps one material.
    let material = [("'projective'", "arap"), ("'xpbd'", "stable-neo-hookean")]
        .into_iter()
        .find(|(name, _)| run.contains(name));
    if let (Some((_, material)), Some(solids)) = (material, root.get_mut("solid")) {
        solids["b"].as_table_mut().unwrap().entry("material").or_insert(material.into());
    }
    root.to_string()
}

type Cells = BTreeMap<String, Vec<String>>;

struct Outcome {
    /// The title with the status, and each file of results with any cells.
    results: Cells,
    warnings: Vec<String>,
}

/// `None` if the experiment is refused.
fn outcome(sandbox: &Sandbox, file: &str, out: &str) -> Option<Outcome> {
    let mut options = stiffstep::benchmark::options_without_figures();
    (options.out, options.threads) = (Some(sandbox.path(out)), Some(1));
    let _ = fs::remove_dir_all(sandbox.path(out));
    let summary = Experiment::load(sandbox.path(file)).unwrap().run(&Registry::default(), &options).ok()?;
    let mut results = BTreeMap::from([(format!("{} {:?}", summary.title, summary.status), Vec::new())]);
    add_files(&sandbox.path(out), &mut results);
    Some(Outcome { results, warnings: summary.warnings })
}

/// Without the copies of the inputs, any time taken, and ω_max, which is of the explicit steps that the scene would take.
fn add_files(folder: &Path, results: &mut Cells) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        match path.extension().and_then(|ending| ending.to_str()) {
            _ if FILES.iter().any(|(input, _)| *input == name) => {}
            None if path.is_dir() => add_files(&path, results),
            Some("csv") => {
                let mut reader = csv::Reader::from_path(&path).unwrap();
                let is_kept: Vec<bool> = reader
                    .headers()
                    .unwrap()
                    .iter()
                    .map(|column| !column.contains("seconds") && column != "omega_max")
                    .collect();
                let mut cells = Vec::new();
                for row in reader.records().map(Result::unwrap) {
                    cells.extend(
                        row.iter()
                            .zip(&is_kept)
                            .filter(|(_, is_kept)| **is_kept)
                            .map(|(cell, _)| cell.to_owned()),
                    );
                }
                results.insert(name, cells);
            }
            Some("obj" | "mp4" | "bin") => drop(results.insert(name, Vec::new())),
            _ => {}
        }
    }
}

/// Whether they differ by more than the error of an eigensolver, on scenes whose results are not far from 1.
fn differ_in_earnest(first: &Cells, second: &Cells) -> bool {
    let differ = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => (a - b).abs() > 1e-6 * (1.0 + a.abs()),
        _ => a != b,
    };
    !first.keys().eq(second.keys())
        || first.values().zip(second.values()).any(|(a, b)| a.len() != b.len() || a.iter().zip(b).any(differ))
}

fn walk(name: &str, run: &str) {
    let sandbox = Sandbox::new();
    for (file, contents) in FILES {
        sandbox.write(file, contents);
    }
    let (mut befores, mut faults, mut tried) = (HashMap::new(), Vec::new(), 0);
    // A linkage with no study gets that of its kinematics, which has a walk of its own.
    for change in changes().into_iter().filter(|change| change.scene != "linkage" || run.contains("study")) {
        let outcome_of = |text: &str| outcome(sandbox.write("case.toml", text), "case.toml", "out");
        let before =
            befores.entry(experiment(run, &change, false)).or_insert_with_key(|text| outcome_of(text));
        let Some(before) = before else { continue };
        let Some(after) = outcome_of(&experiment(run, &change, true)) else { continue };
        tried += 1;
        let is_about_it = |warning: &&String| {
            let reported = format!("{}.", warning.split(':').next().unwrap());
            let mut keys = settings(&change.settings).map(|(key, _)| format!("{key}."));
            warning.contains("no effect")
                && keys.any(|key| key.starts_with(&reported) || reported.starts_with(&key))
        };
        let (report, is_same) = (after.warnings.iter().find(is_about_it), after.results == before.results);
        let is_excused = change.unchanged_in.split(' ').any(|run| run == name);
        let place = format!("{} | {} | {}", change.scene, change.preparation, change.settings);
        match report {
            None if is_same && !is_excused => faults.push(format!("ignored in silence: {place}")),
            Some(report)
                if report.contains("no effect, since")
                    && differ_in_earnest(&before.results, &after.results) =>
            {
                faults.push(format!("it has an effect: {place}: {report}"));
            }
            _ => {}
        }
    }
    assert!(faults.is_empty() && tried >= 10, "{tried} were tried\n{}", faults.join("\n"));
}

/// The dotted keys under a `node` of the `schema`, with `*` for any name.
fn add_schema_keys(
    schema: &serde_json::Value,
    node: &serde_json::Value,
    prefix: &str,
    keys: &mut BTreeSet<String>,
) {
    let referred = node["$ref"].as_str().and_then(|pointer| schema.pointer(&pointer[1..]));
    let choices = ["anyOf", "oneOf"].into_iter().filter_map(|list| node[list].as_array()).flatten();
    for same in choices.chain(referred).chain(node.get("items")) {
        add_schema_keys(schema, same, prefix, keys);
    }
    for (name, inner) in node["properties"].as_object().into_iter().flatten() {
        keys.insert(format!("{prefix}{name}"));
        add_schema_keys(schema, inner, &format!("{prefix}{name}."), keys);
    }
    if node["additionalProperties"].is_object() {
        add_schema_keys(schema, &node["additionalProperties"], &format!("{prefix}*."), keys);
    }
}

fn add_keys(key: &str, value: &Value, keys: &mut Vec<String>) {
    keys.push(key.to_owned());
    match value {
        Value::Table(table) => {
            table.iter().for_each(|(name, inner)| add_keys(&format!("{key}.{name}"), inner, keys))
        }
        Value::Array(items) => items.iter().for_each(|item| add_keys(key, item, keys)),
        _ => {}
    }
}

#[test]
fn every_key_and_every_study_of_the_schema_is_walked() {
    let schema = Sandbox::new().stiffstep(&["schema"]).succeeds().json();
    let (mut keys, mut changed) = (BTreeSet::new(), Vec::new());
    add_schema_keys(&schema, &schema, "", &mut keys);
    assert!(keys.len() > 300);
    for change in changes() {
        settings(&change.settings).for_each(|(key, value)| add_keys(key, &value.unwrap(), &mut changed));
    }
    let covers = |changed: &String, key: &str| {
        let mut names = changed.split('.');
        key.split('.').all(|pattern| names.next().is_some_and(|name| pattern == "*" || pattern == name))
    };
    // Only the Python package runs a module, and its own tests walk that key.
    assert!(keys.remove("module"));
    keys.retain(|key| !changed.iter().any(|changed| covers(changed, key)));
    assert!(keys.is_empty(), "tests/pairings/keys.txt has no change of {keys:?}");
    for kind in schema["$defs"]["StudyKind"]["oneOf"].as_array().unwrap() {
        let setting = format!("kind='{}'", kind["const"].as_str().unwrap());
        assert!(RUNS.iter().any(|run| run.contains(&setting)), "no run has {setting}");
    }
}

#[test]
fn the_experiment_in_a_results_folder_has_no_more_unread_keys_than_its_source() {
    let sandbox = Sandbox::new();
    for (file, contents) in FILES {
        sandbox.write(file, contents);
    }
    let unread = |outcome: Outcome| -> BTreeSet<String> {
        let reports = outcome.warnings.into_iter().filter(|warning| warning.contains("no effect"));
        reports.map(|report| report.split(':').next().unwrap().to_owned()).collect()
    };
    let floor = "obstacle.o.plane={point=[0,-1,0],normal=[0,1,0]}";
    for run in RUNS {
        let mut tried = 0;
        for (scene, preparation) in
            [("solid", ""), ("solid", floor), ("cloth", ""), ("strand", floor), ("linkage", "")]
        {
            let [scene, preparation, settings, unchanged_in] =
                [scene, preparation, "", ""].map(str::to_owned);
            sandbox.write(
                "case.toml",
                experiment(run, &Change { scene, preparation, settings, unchanged_in }, false),
            );
            let Some(first) = outcome(&sandbox, "case.toml", "out") else { continue };
            assert_eq!(
                unread(outcome(&sandbox, "out/experiment.toml", "again").unwrap()),
                unread(first),
                "{run}"
            );
            tried += 1;
        }
        assert!(tried > 0, "{run}");
    }
}

#[test]
fn a_report_has_the_place_and_the_reason() {
    let spinning =
        edited(&beam_with("[study]\nkind = 'modes'\ncount = 1"), "density", "spin = [0, 100, 0]\ndensity");
    Sandbox::new().run(&spinning, &["solid.beam.rayleigh.mass=1", "gravity=[0,0,0]"]).fails(
        0,
        &[
            "solid.beam.spin: no effect, since modes are vibrations about a state of rest, with no start and no spin (line 6)",
            "solid.beam.rayleigh: no effect, since modes are undamped (",
        ],
    );
    let floor = "obstacle.floor.plane={point=[0,-1,0],normal=[0,1,0]}";
    Sandbox::new()
        .run(BEAM, &[floor, "contact.restitution=0", "time={integrator='verlet',dt=1e-4,steps=1}"])
        .fails(
            0,
            &["contact.restitution: no effect on how high a solid bounces", "(--set contact.restitution=0)"],
        );
}

#[test]
fn a_key_is_unread_only_if_no_run_of_a_study_reads_it() {
    let swept = |key: &str, values: &str, more: &str| {
        let study = format!("study={{kind='sweep',vary={{key='{key}',values={values}}},{more}}}");
        let floor = "obstacle.floor.plane={point=[0,-1,0],normal=[0,1,0]}";
        let settings = ["time={dt=1e-3,steps=1}", "solver.linear=cg", floor, "contact.stiffness=1e3", &study];
        Sandbox::new().run(SPRING, &settings).succeeds().stderr
    };
    assert_eq!(swept("contact.method", "['barrier','penalty']", ""), "");
    assert!(swept("contact.method", "['barrier','projection']", "").contains("contact.stiffness: no effect"));
    assert_eq!(swept("time.integrator", "['verlet','bdf2']", ""), "");
    assert!(swept("time.integrator", "['verlet','rk4']", "").contains("solver.linear: no effect"));
    assert!(
        swept("network.spring.damping", "[0,1]", "of='modes'").contains("network.spring.damping: no effect")
    );
}
