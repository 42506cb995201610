//! Where a probe is, and what follows it.

use crate::harness::*;

const ELEMENTS: [&str; 2] = ["solid.beam.element=linear", "solid.beam.element=quadratic"];

/// Where the probe `tip` lies at rest. Its body starts with the velocity ω × (X − c), which any cell interpolates exactly,
/// so two spins give X − c.
#[track_caller]
fn found_at(sandbox: &Sandbox, experiment: &str, body: &str, settings: &[&str]) -> [f64; 3] {
    let [about_z, about_x] = ["[0, 0, 1]", "[1, 0, 0]"].map(|spin| {
        let spin = format!("{body}.spin={spin}");
        sandbox.run(experiment, &[settings, &[&spin, "time.steps=1"]].concat()).succeeds();
        sandbox.table("history.csv")
    });
    let first = |rows: &Table, column: &str| rows.numbers(column)[0];
    [
        first(&about_z, "cx") + first(&about_z, "tip.vy"),
        first(&about_z, "cy") - first(&about_z, "tip.vx"),
        first(&about_x, "cz") - first(&about_x, "tip.vy"),
    ]
}

/// Each case is where a probe is put, and where it must be.
#[track_caller]
fn assert_found(sandbox: &Sandbox, experiment: &str, body: &str, settings: &[&str], cases: &[[[f64; 3]; 2]]) {
    for [at, exact] in cases {
        let setting = format!("probe.tip.at={at:?}");
        let found = found_at(sandbox, experiment, body, &[settings, &[&setting]].concat());
        assert!(relative_difference(&found, exact) < 1e-7, "{settings:?}, {at:?}: {found:?}");
    }
}

#[test]
fn a_probe_reads_its_own_point_or_the_nearest_of_a_solid() {
    let cases = [
        [[0.37, 0.11, 0.03], [0.37, 0.11, 0.03]],
        [[0.37, 0.25, 0.03], [0.37, 0.2, 0.03]],
        [[0.37, 0.25, -0.02], [0.37, 0.2, 0.0]],
    ];
    for element in ELEMENTS {
        assert_found(&Sandbox::new(), &edited(BEAM, WALL, ""), "solid.beam", &[element], &cases);
    }
}

#[test]
fn a_snapped_probe_reads_the_nearest_node() {
    for (element, x) in ELEMENTS.into_iter().zip([0.36, 0.42]) {
        let cases = [[[0.41, 0.195, 0.01], [x, 0.2, 0.0]], [[9.0, 9.0, 9.0], [0.6, 0.2, 0.2]]];
        let settings = [element, "probe.tip.snap=true"];
        assert_found(&Sandbox::new(), &edited(BEAM, WALL, ""), "solid.beam", &settings, &cases);
    }
}

#[test]
fn a_probe_is_found_in_the_bulge_of_a_curved_element() {
    // The edge along x bows out to (0.5, −0.2, −0.2).
    let mesh = "*NODE\n1,0,0,0\n2,1,0,0\n3,0,1,0\n4,0,0,1\n5,0.5,-0.2,-0.2\n6,0.5,0.5,0\n7,0,0.5,0\n8,0,0,0.5\n9,0.5,0,0.5\n10,0,0.5,0.5\n*ELEMENT, TYPE=C3D10\n1,1,2,3,4,5,6,7,8,9,10\n";
    // At ξ = 0.25 that edge passes through (0.25, −0.15, −0.15), and (−0.8, −1, −1) is normal to it.
    let cases = [[[0.4, -0.1, -0.12], [0.4, -0.1, -0.12]], [[0.21, -0.2, -0.2], [0.25, -0.15, -0.15]]];
    let sandbox = Sandbox::new();
    sandbox.write("tet.inp", mesh);
    let experiment = edited(&edited(BEAM, WALL, ""), BOX, "mesh = 'tet.inp'");
    assert_found(&sandbox, &experiment, "solid.beam", &[ELEMENTS[1]], &cases);
}

#[test]
fn a_probe_reads_the_nearest_point_of_cloth_and_of_bonds() {
    let sandbox = Sandbox::new();
    let cases = [[[0.41, 0.05, 0.77], [0.41, 0.0, 0.77]], [[1.1, 0.0, 0.77], [1.0, 0.0, 0.77]]];
    assert_found(&sandbox, &edited(SHEET, RAIL, ""), "cloth.sheet", &[], &cases);
    assert!(!sandbox.table("history.csv").columns.contains(&"tip.sxx".to_owned()));
    assert_found(&sandbox, THREAD, "strand.thread", &[], &[[[3.3, 0.2, 0.1], [3.3, 0.0, 0.0]]]);
    let spring = edited(SPRING, "[pin.base]\nnodes = [0]\n", "[time]\nintegrator = 'verlet'\ndt = 0.01\n");
    assert_found(&sandbox, &spring, "network.spring", &[], &[[[0.7, 0.1, 0.0], [0.7, 0.0, 0.0]]]);
}

#[test]
fn a_probe_far_from_every_body_is_refused_unless_it_snaps() {
    let far = "[probe.far]\nat = [2, 0.1, 0.1]\n";
    assert_refused(
        BEAM,
        &[(far, "probe.far.at", "1.4 m away from the nearest point, which is [0.6, 0.1, 0.1]")],
    );
    let output = Sandbox::new().run(&[BEAM, far].concat(), &["probe.far.snap=true"]).succeeds();
    assert!(output.stderr.contains("probe.far: the nearest node"), "{output:?}");
}

#[test]
fn a_probe_stays_with_its_element_when_the_body_cracks() {
    // The bar breaks between its wall and a grip, and the pieces come to rest with those.
    let grip = "[pin.grip]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove.offset = ['0.2*t', 0, 0]
        [probe.near]\nat = [0.005, 0.11, 0.09]\n[probe.far]\nat = [0.595, 0.11, 0.09]
        [solid.beam.region.weak]\nbox = { min = [0.24, -1, -1], max = [0.36, 1, 1] }\nfracture = { stress = 3e4 }\n";
    for element in ELEMENTS {
        let settings = [
            element,
            "gravity=[0, 0, 0]",
            "time.steps=50",
            "solid.beam.rayleigh.stiffness=0.005",
            "solid.beam.box.cells=[5, 2, 2]",
        ];
        let rows = history(&[BEAM, grip].concat(), &settings);
        assert!(rows.last("pieces") > 1.0);
        assert!(rows.last("near.ux").abs() < 1e-5);
        assert_near(rows.last("far.ux"), 0.1, 1e-4);
        assert!(rows.last("far.sxx").abs() < 0.02 * peak(&rows.numbers("far.sxx")), "{element}");
    }
}

#[test]
fn a_fit_differentiates_through_a_probe_between_nodes() {
    let study = "[study]\nkind = 'fit'\ntarget = 'target.csv'\nparameters = ['solid.beam.young']\n";
    for element in ELEMENTS {
        let settings = [element, "probe.tip.at=[0.53, 0.11, 0.03]", "solid.beam.box.cells=[3, 1, 1]"];
        let truth = history(BEAM, &[&settings[..], &["solid.beam.young=1.5e6"]].concat());
        let [time, uy, vx] = ["time", "tip.uy", "tip.vx"].map(|column| truth.text(column));
        let rows: String =
            (0..time.len()).map(|row| format!("{},{},{}\n", time[row], uy[row], vx[row])).collect();
        let sandbox = Sandbox::new();
        sandbox.write("target.csv", format!("time,tip.uy,tip.vx\n{rows}"));
        sandbox.run(&[BEAM, study].concat(), &settings).succeeds();
        assert_near(sandbox.table("fit.csv").last("fitted"), 1.5e6, 1e-4);
        let report = sandbox.with_settings(&["check", "case.toml", "--json"], &settings).succeeds();
        assert!(report.stdout.contains("path-jacobian") && report.stdout.contains("\"gradient\""));
    }
}
