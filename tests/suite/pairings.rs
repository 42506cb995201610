//! Every cell of the tables in `docs/pairings.md`.

use crate::harness::*;
use std::fs;

/// The row, the column and the mark of each cell in the table under `heading`.
fn cells(heading: &str) -> Vec<[String; 3]> {
    let page = fs::read_to_string(project("docs/pairings.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let split =
        |line: &str| line.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect();
    let rows: Vec<Vec<String>> = section.lines().filter(|line| line.starts_with("| ")).map(split).collect();
    let places = (1..rows.len()).flat_map(|row| (1..rows[0].len()).map(move |column| (row, column)));
    let cells: Vec<_> = places
        .map(|(row, column)| [&rows[row][0], &rows[0][column], &rows[row][column]].map(String::clone))
        .collect();
    assert!(cells.len() > 50);
    cells
}

/// Each integrator, with its column in the first table.
fn integrators() -> Vec<(String, String)> {
    let list = Sandbox::new().stiffstep(&["list", "--json"]).succeeds().json();
    let with_column = |entry: &serde_json::Value| {
        let [name, description] = ["name", "description"].map(|key| entry[key].as_str().unwrap());
        let column = match description.split([',', ';']).next().unwrap() {
            "strands" => "follow-the-leader",
            kind @ ("explicit" | "implicit") => kind,
            _ => name,
        };
        (name.to_owned(), column.to_owned())
    };
    list["integrators"].as_array().unwrap().iter().map(with_column).collect()
}

fn usual_integrator(body: &str) -> Option<&'static str> {
    match body {
        "linkage" => None,
        "inextensible strand" => Some("xpbd"),
        _ => Some("backward-euler"),
    }
}

/// The setting that asks for a study or an output, and a file that it must leave.
fn request(column: &str, integrator: &str) -> (String, &'static str) {
    let study = |keys: &str, file| (format!("study={{kind='{column}',{keys}}}"), file);
    let listed = format!("integrators=['{integrator}']");
    match column {
        "stability" => study("dt=[1e-4],min_steps=5", "stability.csv"),
        "convergence" => study("dt=[2e-4,1e-4]", "convergence.csv"),
        "advise" => study(&format!("error=0.1,{listed}"), "advice.csv"),
        "spectrum" => study(&format!("omega_dt=[1],{listed}"), "spectrum.csv"),
        "compare" => study(&listed, "compare.csv"),
        "solvers" => study("", "solvers.csv"),
        "modes" => study("count=2", "modes.csv"),
        "static" => study("", "history.csv"),
        "sweep" => study("vary=[{key='gravity',values=[[0,-1,0],[0,-2,0]]}]", "sweep.csv"),
        "ensemble" => study("replicas=2,perturb=0.01", "ensemble.csv"),
        "fit" => study("parameters=['gravity.1'],target='target.csv'", "fit.csv"),
        "train" => study("directions=2,steps=2,epochs=1,rotation=10", "model.json"),
        "kinematics" => study("steps=4", "history.csv"),
        "design" => study("point='pen',target='path.csv'", "design.csv"),
        "adaptive steps" => ("time.adaptive.tolerance=1e-3".to_owned(), "steps.png"),
        "VTU frames" => ("output.frames=vtu".to_owned(), "frames/frame-00001.vtu"),
        "OBJ frames" => ("output.frames=obj".to_owned(), "frames/frame-00001.obj"),
        "video" => ("output.video={size=[96,64]}".to_owned(), "video.mp4"),
        "bake" => ("output.bake=true".to_owned(), "baked.obj"),
        "checkpoints" => ("output.checkpoint=2".to_owned(), "checkpoint.bin"),
        "check" => ("title=checked".to_owned(), "check.png"),
        _ => ("title=stepped".to_owned(), "history.csv"),
    }
}

/// Tries a solid on both elements. The quadratic one has the same nodes.
fn assert_cell(body: &str, integrator: Option<&str>, column: &str, mark: &str) {
    const LINEAR: &[&str] = &["solid.body.element=linear"];
    const QUADRATIC: &[&str] = &["solid.body.element=quadratic", "solid.body.box.cells=[2,1,1]"];
    let run = |settings: &[&str], mark: &str| assert_mark(body, integrator, column, settings, mark);
    if !body.contains("solid") {
        run(&[], mark);
    } else if mark == "linear" {
        assert!(run(&[], "✓").stdout.contains("linear tetrahedra"), "{body}, {integrator:?} and {column}");
        run(QUADRATIC, "–").fails(2, &["`element` is `quadratic`", "defined on linear elements"]);
    } else {
        run(LINEAR, mark);
        run(QUADRATIC, mark);
    }
}

fn assert_mark(body: &str, integrator: Option<&str>, column: &str, settings: &[&str], mark: &str) -> Output {
    let tables =
        fs::read_to_string(project(&format!("tests/pairings/{}.toml", body.replace(' ', "-")))).unwrap();
    let experiment = match integrator {
        Some(name) => format!(
            "gravity = [0, -9.81, 0]\n{tables}[time]\nintegrator = '{name}'\ndt = 2e-4\nduration = 2e-3\n"
        ),
        None => tables,
    };
    let (sandbox, (setting, file)) = (Sandbox::new(), request(column, integrator.unwrap_or("rk4")));
    let output = sandbox
        .write("case.toml", experiment)
        .write("target.csv", "time,tip.uy\n0.001,-5e-6\n0.002,-2e-5\n")
        .write("path.csv", "x,y\n1.2,2.8\n1,3\n0.5,2.5\n")
        .with_settings(
            &[if column == "check" { "check" } else { "run" }, "case.toml", "--out", "out"],
            &[settings, &[&setting]].concat(),
        );
    let holds = match mark {
        "✓" => output.code == 0 && sandbox.path(&format!("out/{file}")).is_file(),
        "warns" => output.code == 0 && output.stderr.contains("no effect"),
        _ => output.code == 2 && output.stderr.contains("error: ") && !sandbox.path("out").exists(),
    };
    assert!(holds, "{body}, {integrator:?} and {column} should be {mark} with {settings:?}: {output:?}");
    output
}

#[test]
fn every_body_meets_every_integrator() {
    let (cells, integrators) = (cells("Bodies and integrators"), integrators());
    for (name, own) in &integrators {
        assert!(cells.iter().any(|[_, column, _]| column == own), "{name} has no column");
        for [body, column, mark] in cells.iter().filter(|[_, column, _]| column == own) {
            assert_cell(body, Some(name), column, mark);
        }
    }
}

#[test]
fn every_body_meets_every_study_and_output() {
    for [body, column, mark] in [cells("Bodies and studies"), cells("Bodies and outputs")].concat() {
        assert_cell(&body, usual_integrator(&body), &column, &mark);
    }
}

#[test]
fn every_kind_of_integrator_meets_every_study_and_output() {
    let mut cells = cells("Integrators and studies");
    let rows: std::collections::BTreeSet<String> = cells.iter().map(|cell| cell[0].clone()).collect();
    for output in ["VTU frames", "OBJ frames", "video", "checkpoints"] {
        let mark = |row: &str| if row == "deepwarp" { "linear" } else { "✓" };
        cells.extend(rows.iter().map(|row| [row, output, mark(row)].map(str::to_owned)));
    }
    for [integrator, column, mark] in cells {
        let is_constrained = ["projective", "pbd", "xpbd", "dftl"].contains(&integrator.as_str());
        assert_cell(if is_constrained { "strand" } else { "solid" }, Some(&integrator), &column, &mark);
    }
}
