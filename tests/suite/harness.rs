//! Running the command in a folder of its own, and reading what it wrote.

use base64::Engine;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A small, sound experiment for tests to vary. Its linear elements keep it quick; see [`on_both_elements`].
pub const BEAM: &str = r#"[solid.beam]
box = { size = [0.6, 0.2, 0.2], cells = [5, 3, 3] }
material = "neo-hookean"
young = 1e6
poisson = 0.3
density = 1000
element = "linear"
[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }

[probe.tip]
at = [0.6, 0.2, 0.2]

[time]
integrator = "backward-euler"
dt = 0.01
steps = 10
"#;

/// 2 kg on a spring along x, with ω = 10 rad/s.
pub const SPRING: &str = r#"gravity = [0, 0, 0]

[network.spring]
points = [[0, 0, 0], [1, 0, 0]]
masses = [1, 2]
bonds = [[0, 1]]
stiffness = 200

[pin.base]
nodes = [0]

[probe.tip]
at = [1, 0, 0]
"#;

/// The standard thread: 11 particles of 1 kg, level at the start.
pub const THREAD: &str = r#"gravity = [0, -9.8, 0]

[strand.thread]
from = [0, 0, 0]
to = [10, 0, 0]
particles = 11
mass = 1

[pin.root]
group = "roots"

[probe.tip]
at = [10, 0, 0]

[time]
integrator = "dftl"
dt = 0.05
steps = 200
"#;

/// 0.5 kg of cloth, held along one side.
pub const SHEET: &str = r#"[cloth.sheet]
grid = { size = [1, 1], cells = [6, 6] }
density = 0.5
stiffness = 200

[pin.rail]
box = { min = [0, -1, -1], max = [0, 1, 2] }

[probe.tip]
at = [1, 0, 1]

[time]
integrator = "backward-euler"
dt = 0.02
steps = 10
"#;

pub const RAIL: &str = "[pin.rail]\nbox = { min = [0, -1, -1], max = [0, 1, 2] }\n";

pub const IMPLICIT: [&str; 7] =
    ["backward-euler", "bdf2", "implicit-midpoint", "newmark", "generalized-alpha", "tr-bdf2", "sdirk3"];

pub const WALL: &str = "[pin.wall]\nbox = { min = [0, -1, -1], max = [0, 1, 1] }\n";
pub const BOX: &str = "box = { size = [0.6, 0.2, 0.2], cells = [5, 3, 3] }";
pub const TET: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nt 0 1 2 3\n";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `text` with `from`, which must be there, replaced.
pub fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "no `{from}` to replace");
    text.replacen(from, to, 1)
}

/// [`BEAM`] with `tables` in place of its `[time]`.
pub fn beam_with(tables: &str) -> String {
    [BEAM.split("[time]").next().unwrap(), tables].concat()
}

/// `experiment`, which has [`BEAM`]'s solid, and then the same on the default element with about as many nodes.
pub fn on_both_elements(experiment: &str) -> [String; 2] {
    let coarse = edited(experiment, "cells = [5, 3, 3]", "cells = [5, 1, 1]");
    [experiment.to_owned(), edited(&coarse, "element = \"linear\"", "")]
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Writes an executable `script`. A file that this process wrote may still be open in another test's child, and
    /// could then not be executed, so `install` copies it.
    #[cfg(unix)]
    pub fn install(&self, name: &str, script: &str) -> &Self {
        self.write("script.sh", script);
        assert!(
            Command::new("install")
                .args(["script.sh", name])
                .current_dir(self.path(""))
                .status()
                .unwrap()
                .success()
        );
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_stiffstep"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn stiffstep(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// Runs `command` with each of `settings` after a `--set`.
    pub fn with_settings(&self, command: &[&str], settings: &[&str]) -> Output {
        self.stiffstep(
            &command
                .iter()
                .copied()
                .chain(settings.iter().flat_map(|setting| ["--set", setting]))
                .collect::<Vec<_>>(),
        )
    }

    /// Runs `experiment` as `case.toml`, into the folder `out`.
    pub fn run(&self, experiment: &str, settings: &[&str]) -> Output {
        self.write("case.toml", experiment).with_settings(&["run", "case.toml", "--out", "out"], settings)
    }

    pub fn table(&self, name: &str) -> Table {
        Table::parse(&self.read(&format!("out/{name}")))
    }

    pub fn summary(&self) -> Value {
        serde_json::from_str(&self.read("out/summary.json")).unwrap()
    }
}

impl Output {
    /// Runs `command`, which must exit by itself and not by a signal.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Self { code: output.status.code().expect(&stderr), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(&self, code: i32, phrases: &[&str]) {
        assert!(
            self.code == code && phrases.iter().all(|phrase| self.stderr.contains(phrase)),
            "expected {phrases:?} in {self:?}"
        );
    }

    /// Its warnings, but for that of `mesh_error`, which [`BEAM`]'s linear elements earn.
    pub fn warnings_besides_the_mesh(&self) -> String {
        self.stderr.lines().filter(|line| !line.contains("mesh_error")).collect::<Vec<_>>().join("\n")
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The history of an experiment that must complete.
#[track_caller]
pub fn history(experiment: &str, settings: &[&str]) -> Table {
    table(experiment, settings, "history.csv")
}

/// The table `name` of an experiment that must complete.
#[track_caller]
pub fn table(experiment: &str, settings: &[&str], name: &str) -> Table {
    let sandbox = Sandbox::new();
    sandbox.run(experiment, settings).succeeds();
    sandbox.table(name)
}

#[derive(Debug, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn parse(text: &str) -> Self {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let cells = |record: &csv::StringRecord| record.iter().map(String::from).collect();
        Self {
            columns: cells(reader.headers().unwrap()),
            rows: reader.records().map(|record| cells(&record.unwrap())).collect(),
        }
    }

    #[track_caller]
    pub fn text(&self, column: &str) -> Vec<&str> {
        let index = self.columns.iter().position(|name| name == column).expect(column);
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    #[track_caller]
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.text(column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn last(&self, column: &str) -> f64 {
        *self.numbers(column).last().unwrap()
    }

    pub fn without(mut self, column: &str) -> Self {
        let index = self.columns.iter().position(|name| name == column).expect(column);
        for row in self.rows.iter_mut().chain([&mut self.columns]) {
            row.remove(index);
        }
        self
    }

    /// The rows whose cell in `column` is `wanted`.
    pub fn filter(&self, column: &str, wanted: impl Fn(&str) -> bool) -> Self {
        let rows = self.rows.iter().zip(self.text(column)).filter(|(_, cell)| wanted(cell));
        Self { columns: self.columns.clone(), rows: rows.map(|(row, _)| row.clone()).collect() }
    }
}

/// The array `name` in the `text` of a VTU file.
pub fn vtu_array(text: &str, name: &str) -> Vec<f64> {
    let element = text.split(&format!("Name=\"{name}\"")).nth(1).expect(name);
    let encoded = element.split(['>', '<']).nth(1).unwrap();
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).unwrap();
    bytes[8..].as_chunks().0.iter().map(|&number| f64::from_le_bytes(number)).collect()
}

/// The array `name` of the frame with this `number`.
pub fn frame_array(sandbox: &Sandbox, number: usize, name: &str) -> Vec<f64> {
    vtu_array(&sandbox.read(&format!("out/frames/frame-{number:05}.vtu")), name)
}

pub fn peak(values: &[f64]) -> f64 {
    assert!(values.iter().all(|value| value.is_finite()));
    values.iter().fold(0.0, |peak, value| peak.max(value.abs()))
}

/// The largest difference, over the largest magnitude of `exact`.
pub fn relative_difference(found: &[f64], exact: &[f64]) -> f64 {
    assert_eq!(found.len(), exact.len());
    peak(&found.iter().zip(exact).map(|(found, exact)| found - exact).collect::<Vec<_>>()) / peak(exact)
}

#[track_caller]
pub fn assert_near(found: f64, exact: f64, relative: f64) {
    assert!((found - exact).abs() <= relative * exact.abs(), "{found} is not within {relative} of {exact}");
}

/// Each case is tables to append to `experiment`, the key that the error must name, and part of its cause.
pub fn assert_refused(experiment: &str, cases: &[(&str, &str, &str)]) {
    for (tables, key, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox
            .run(&format!("{experiment}{tables}"), &[])
            .fails(2, &["case.toml, line", &format!(" {key}: "), cause]);
        assert!(!sandbox.path("out").exists());
    }
}

/// A run of `steps` gives the same history on one thread, and on two when it is resumed from step `broken_at`.
/// Returns the resumed run.
#[track_caller]
pub fn assert_resumes(experiment: &str, settings: &[&str], broken_at: u64, steps: u64) -> Sandbox {
    let run = |sandbox: &Sandbox, options: &[&str], steps: u64| {
        let command = [&["run", "case.toml", "--out", "out"], options].concat();
        let steps = format!("time.steps={steps}");
        let settings = [settings, &[&steps, "output.checkpoint=1000"]].concat();
        sandbox.write("case.toml", experiment).with_settings(&command, &settings).succeeds();
    };
    let (whole, broken) = (Sandbox::new(), Sandbox::new());
    run(&whole, &["--threads", "1"], steps);
    run(&broken, &["--threads", "2"], broken_at);
    run(&broken, &["--threads", "2", "--resume"], steps);
    assert_eq!(broken.summary()["resumed_from"], broken_at);
    assert!(whole.read("out/history.csv") == broken.read("out/history.csv"), "{settings:?}");
    broken
}

/// Few cases, since each runs the command, and always the same ones.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}
