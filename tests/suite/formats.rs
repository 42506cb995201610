//! The formats of an experiment, and the element and mass that a solid gets by default.

use crate::harness::*;

/// It names no format, element or mass, and its probe lies on no node.
const BAR: &str = r#"[solid.bar]
box = { size = [0.6, 0.2, 0.2], cells = [3, 1, 1] }
material = "arap"
young = 1e6
poisson = 0.3
density = 1000

[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }

[probe.tip]
at = [0.57, 0.18, 0.17]

[time]
dt = 0.01
steps = 4
"#;

const MODES: &str = "study={kind='modes',count=2}";

/// The element and the mass that the summary names.
#[track_caller]
fn names(sandbox: &Sandbox) -> [String; 2] {
    ["element", "mass"].map(|key| sandbox.summary()[key].as_str().unwrap().to_owned())
}

#[track_caller]
fn run(settings: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(BAR, settings).succeeds();
    sandbox
}

/// The `experiment.toml` that `sandbox` holds is of format 2, and gives the same `file` again.
#[track_caller]
fn assert_reproduced(sandbox: &Sandbox, file: &str) {
    let (written, again) = (sandbox.read("out/experiment.toml"), Sandbox::new());
    assert!(written.starts_with("format = 2\n"));
    again.run(&written, &[]).succeeds();
    let [first, second] = [sandbox, &again].map(|sandbox| sandbox.table(file));
    // Times differ, and so may the order of the keys within a table that a sweep varies.
    for column in first.columns.iter().filter(|column| !["seconds", "solid.bar"].contains(&column.as_str())) {
        assert_eq!(first.text(column), second.text(column), "{column}");
    }
    assert_eq!(again.read("out/experiment.toml"), written);
}

#[test]
fn format_1_is_format_2_with_its_own_defaults_written_out() {
    let explicit = run(&[
        "solid.bar.element=linear",
        "solid.bar.weld=false",
        "probe.tip.snap=true",
        "time.integrator=backward-euler",
    ]);
    let in_file = Sandbox::new();
    in_file.run(&format!("format = 1\n{BAR}"), &[]).succeeds();
    for old in [&in_file, &run(&["format=1"])] {
        for file in ["out/history.csv", "out/experiment.toml"] {
            assert_eq!(old.read(file), explicit.read(file));
        }
    }
    assert_reproduced(&in_file, "history.csv");
    let new = run(&[]);
    assert_eq!(names(&new), ["quadratic", "lumped"]);
    assert_eq!(new.read("out/history.csv"), run(&["format=2"]).read("out/history.csv"));
    assert_reproduced(&new, "history.csv");
}

#[test]
fn format_1_keeps_what_is_given_and_covers_what_is_set() {
    assert_eq!(names(&run(&["format=1", "solid.bar.element=quadratic"]))[0], "quadratic");
    let cube =
        "solid.cube={box={size=[1,1,1],cells=[1,1,1]},translate=[2,0,0],young=1e6,poisson=0,density=1}";
    let sandbox = run(&["format=1", cube, "probe.far.at=[9,9,9]"]);
    assert_eq!(names(&sandbox), ["linear", "lumped"]);
    assert_eq!(sandbox.read("out/experiment.toml").matches("snap = true").count(), 2);
}

#[test]
fn format_1_covers_whole_tables_that_a_sweep_varies() {
    let bar = |young| {
        format!("{{box={{size=[0.6,0.2,0.2],cells=[3,1,1]}},young={young},poisson=0.3,density=1000}}")
    };
    let vary =
        format!("study={{kind='sweep',vary={{key='solid.bar',values=[{},{}]}}}}", bar("1e6"), bar("2e6"));
    let sandbox = run(&["format=1", &vary]);
    assert_eq!(sandbox.table("sweep.csv").numbers("nodes"), [16.0, 16.0]);
    assert_reproduced(&sandbox, "sweep.csv");
}

#[test]
fn an_error_in_format_1_has_its_own_line() {
    let wrong = format!("format = 1\n{}", edited(BAR, "dt = 0.01", "dt = -1"));
    Sandbox::new().run(&wrong, &[]).fails(2, &["case.toml, line 16", "time.dt"]);
    Sandbox::new().run(BAR, &["format=0"]).fails(2, &["--set format=0", "reads formats 1 and 2"]);
    Sandbox::new().run(BAR, &["format=1", "solid.bar=3"]).fails(2, &["solid.bar", "a table"]);
}

#[test]
fn the_mass_is_consistent_only_in_modes_of_quadratic_elements() {
    let sandbox = run(&[MODES]);
    assert_eq!(names(&sandbox), ["quadratic", "consistent"]);
    assert_reproduced(&sandbox, "modes.csv");
    assert_eq!(names(&run(&[MODES, "solid.bar.mass=lumped"])), ["quadratic", "lumped"]);
    assert_eq!(names(&run(&[MODES, "solid.bar.element=linear"])), ["linear", "lumped"]);
    assert_eq!(names(&run(&["study.kind=static"])), ["quadratic", "lumped"]);
}

#[test]
fn a_sweep_of_elements_gives_each_its_own_mass() {
    let vary = "vary={key='solid.bar.element',values=['linear','quadratic']}";
    let sweep = run(&[&format!("study={{kind='sweep',of='modes',count=2,{vary}}}")]);
    let alone = ["linear", "quadratic"].map(|element| {
        run(&[MODES, &format!("solid.bar.element={element}")]).table("modes.csv").numbers("omega")[0]
    });
    assert_eq!(sweep.table("sweep.csv").numbers("omega_1"), alone);
    assert_eq!(names(&sweep), ["mixed", "mixed"]);
    assert_reproduced(&sweep, "sweep.csv");
}

#[test]
fn one_method_of_linear_elements_takes_a_whole_study_with_it() {
    let sag = |element| {
        history(BAR, &[&format!("solid.bar.element={element}"), "time.integrator=backward-euler"])
            .last("tip.uy")
    };
    let linear = sag("linear");
    assert!(sag("quadratic") < linear);

    let compared = run(&["study={kind='compare',integrators=['backward-euler','projective']}"]);
    assert_eq!(compared.table("backward-euler/history.csv").last("tip.uy"), linear);
    assert!(compared.read("out/backward-euler/experiment.toml").contains("element = \"linear\""));
    assert!(compared.summary()["findings"].to_string().contains("linear elements, since projective"));

    let methods = "values=['backward-euler','projective']";
    let of_base = ["scheme.mine.base=bdf2", "time.integrator=mine"];
    for (key, settings) in [("time.integrator", &[][..]), ("scheme.mine.base", &of_base)] {
        let sweep =
            run(&[settings, &[&format!("study={{kind='sweep',vary={{key='{key}',{methods}}}}}")]].concat());
        assert_eq!(sweep.table("sweep.csv").numbers("tip.uy")[0], linear, "{key}");
        assert_eq!(names(&sweep), ["linear", "lumped"]);
        assert_reproduced(&sweep, "sweep.csv");
    }
    for study in ["{kind='solvers',solvers=['auto','jacobi']}", "{kind='ensemble',replicas=2,perturb=0.1}"] {
        assert_eq!(names(&run(&[&format!("study={study}")]))[0], "linear", "{study}");
    }
}

#[test]
fn a_study_of_every_integrator_is_quadratic_unless_a_scheme_that_can_run_needs_otherwise() {
    let runs = |settings: &[&str]| {
        let sandbox = run(&[
            settings,
            &["time={dt=1e-4,duration=2e-4}", "study={kind='stability',dt=[1e-4],min_steps=2}"],
        ]
        .concat());
        let has_scheme = sandbox.table("limits.csv").text("integrator").contains(&"mine");
        (names(&sandbox)[0].clone(), has_scheme)
    };
    assert_eq!(runs(&[]), ("quadratic".to_owned(), false));
    assert_eq!(runs(&["scheme.mine.base=projective"]), ("linear".to_owned(), true));
    assert_eq!(runs(&["scheme.mine.base=xpbd"]), ("quadratic".to_owned(), false));
}

#[test]
fn quadratic_elements_are_refused_by_name_before_any_run() {
    for study in
        ["{kind='compare',integrators=['bdf2','projective']}", "{kind='ensemble',replicas=2,perturb=0.1}"]
    {
        let sandbox = Sandbox::new();
        sandbox
            .run(BAR, &["solid.bar.element=quadratic", &format!("study={study}")])
            .fails(2, &["projective cannot step `solid.bar`", "`element` is `quadratic`"]);
        assert!(!sandbox.path("out").exists());
    }
}
