//! What is doubtful gets a warning, and what is sound gets none.

use crate::harness::*;

/// All but that of the mesh, which is too coarse for linear elements.
fn warnings(settings: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let output = sandbox.run(BEAM, &[&["time.steps=3"], settings].concat());
    let listed: Vec<String> = serde_json::from_value(sandbox.summary()["warnings"].clone()).unwrap();
    assert!(listed.iter().all(|warning| output.stderr.contains(warning)));
    assert!(output.code == 0 || !listed.is_empty(), "it failed without warning");
    listed.into_iter().filter(|warning| !warning.contains("mesh_error")).collect()
}

#[test]
fn sound_experiments_get_none() {
    let sound: [&[&str]; 5] = [
        &["solid.beam.poisson=0.45"],
        &["solid.beam.poisson=0.49", "solid.beam.material=arap"],
        &["time.integrator=verlet", "time.dt={critical=0.99}"],
        &["time.integrator=rk4", "time.dt={critical=1.4}"],
        &["time.integrator=forward-euler", "time.dt={critical=0.01}"],
    ];
    for settings in sound {
        assert_eq!(warnings(settings), "", "{settings:?}");
    }
}

#[test]
fn doubtful_ones_say_why() {
    let doubtful: [(&[&str], &str); 10] = [
        (&["probe.tip.at=[600,200,200]", "probe.tip.snap=true"], "m away"),
        (&["pin.wall.move=[{time=1,offset=[0,0.01,0]}]"], "starts strained"),
        (&["solid.beam.scale=[1,1,1e-8]", "time.steps=1", "probe.tip.snap=true"], "nearly flat"),
        (
            &["time.integrator=forward-euler", "time.dt={critical=1.5}", "solid.beam.viscosity.phi=10"],
            "does not damp",
        ),
        (&["solid.beam.material=stvk", "solid.beam.young=3e3", "time.dt=10"], "inside out"),
        (
            &["time.integrator=verlet", "time.dt={critical=1.01}"],
            "above verlet's predicted stability limit of 0.00",
        ),
        (&["time.integrator=verlet", "time.dt={critical=0.5}", "solid.beam.viscosity.psi=1e4"], "limit"),
        (&["time.integrator=forward-euler", "time.dt={critical=1.5}"], "unstable at every step"),
        (&["time.integrator=rk4", "time.dt=1e-5", "solver.linear=cg"], "no effect"),
        (&["pin.wall.axes=x", "pin.wall.move=[{time=1,offset=[0,1,0]}]"], "along y have no effect"),
    ];
    for (settings, phrase) in doubtful {
        assert!(warnings(settings).contains(phrase), "{settings:?}");
    }
}

#[test]
fn unused_nodes_are_dropped_and_numbers_still_count_as_the_file_does() {
    let experiment = edited(&edited(BEAM, BOX, "mesh = \"m.mesh\""), WALL, "[pin.wall]\nnodes = [0, 2, 3]\n");
    let (clean, padded) = (Sandbox::new(), Sandbox::new());
    clean.write("m.mesh", TET).run(&experiment, &[]).succeeds();
    padded.write("m.mesh", format!("v 9 9 9\n{}", edited(TET, "0 1 2 3", "1 3 2 4")));
    assert!(
        padded
            .run(&experiment, &["pin.wall.nodes=[1,3,4]"])
            .succeeds()
            .stderr
            .contains("dropped 1 unused node")
    );
    assert!(
        relative_difference(
            &padded.table("history.csv").numbers("tip.uy"),
            &clean.table("history.csv").numbers("tip.uy")
        ) < 1e-9
    );
    assert_eq!(padded.summary()["nodes"], 4);
    padded.run(&experiment, &[]).fails(2, &["node 0 of `beam` belongs to no element"]);
}
