//! Cloth, strands and constraint methods that cannot run are refused, with the place and the cause.

use crate::harness::*;

#[track_caller]
fn assert_fails(experiment: &str, cases: &[(&[&str], &[&str])]) {
    for (settings, phrases) in cases {
        let sandbox = Sandbox::new();
        let fin = "v 0 0 0\nv 0 0 1\nv 1 0 0\nv -1 0 0\nv 0 1 0\nf 1 2 3\nf 2 1 4\nf 1 2 5\n";
        sandbox.write("fin.obj", fin).write("pinched.obj", "v 0 0 0\nv 0 0 1\nv 0 0 1\nf 1 2 3\n");
        sandbox.run(experiment, settings).fails(2, phrases);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn bad_cloth() {
    assert_fails(
        SHEET,
        &[
            (
                &["cloth.sheet.pressure=10"],
                &["cloth.sheet.pressure", "closed mesh", "the edge between nodes"],
            ),
            (&["cloth.sheet.bulk=10"], &["cloth.sheet.bulk", "closed mesh"]),
            (
                &["cloth.sheet={ mesh = 'fin.obj', density = 1, stiffness = 1, bending = 1 }"],
                &["cloth.sheet.bending", "nodes 0 and 1", "3 triangles"],
            ),
            (&["cloth.sheet={ mesh = 'pinched.obj', density = 1 }"], &["cloth.sheet.mesh", "zero length"]),
            (&["cloth.sheet.mesh=fin.obj"], &["not both"]),
            (&["cloth.sheet.grid.cells=[6, 6, 6]"], &["grid.cells", "two numbers"]),
            (&["cloth.sheet.grid.cells=[1000000, 1000000]"], &["grid.cells", "elements"]),
            (&["cloth.sheet.tear=-1"], &["cloth.sheet.tear"]),
        ],
    );
}

#[test]
fn bad_bonds() {
    let time = "time={ dt = 0.01, steps = 1 }";
    assert_fails(
        SPRING,
        &[
            (&[time, "network.spring.bonds=[[0, 2]]"], &["bonds.0", "point 2 is out of range"]),
            (&[time, "network.spring.points.1=[0, 0, 0]"], &["bonds.0", "no length"]),
        ],
    );
    assert_fails(
        THREAD,
        &[
            (&["strand.thread.to=[0, 0, 0]"], &["strand.thread.to", "no length"]),
            (&["strand.thread.particles=1"], &["at least 2"]),
        ],
    );
}

#[test]
fn follow_the_leader_needs_pinned_roots_and_free_followers() {
    assert_fails(
        THREAD,
        &[
            (&["pin={}"], &["dftl cannot step `strand.thread`", "root, node 0, must be pinned"]),
            (&["pin.root.axes=xy"], &["on every axis"]),
            (&["pin.root.group=tips"], &["must be pinned"]),
            (&["pin.end.group=tips"], &["a follower cannot be pinned", "node 10"]),
            (&["pin.root.until=1"], &["pin `root` lets go"]),
        ],
    );
}

#[test]
fn an_integrator_says_which_body_it_cannot_step_and_why() {
    assert_fails(
        THREAD,
        &[
            (&["time.integrator=rk4"], &["rk4 cannot step `strand.thread`", "inextensible"]),
            (&["time.integrator=projective"], &["projective cannot step", "inextensible"]),
            (&["study.kind=modes"], &["inextensible", "modes"]),
        ],
    );
    assert_fails(SHEET, &[(&["time.integrator=ftl"], &["ftl cannot step `cloth.sheet`", "only strands"])]);
    assert_fails(
        BEAM,
        &[
            (&["time.integrator=pbd"], &["pbd cannot step `solid.beam`", "only bonds"]),
            (&["time.integrator=xpbd"], &["`neo-hookean`", "`stable-neo-hookean`"]),
            (&["time.integrator=projective"], &["`neo-hookean`", "`arap`"]),
        ],
    );
}

#[test]
fn bad_schemes_and_studies() {
    assert_refused(
        SHEET,
        &[
            ("[scheme.pbd]\nstiffness = 2", "scheme.pbd.stiffness", "1"),
            ("[scheme.xpbd]\nsolver = 'cg'", "scheme.xpbd.solver", "xpbd"),
            ("[scheme.projective]\nsolver = 'sor'", "scheme.projective.solver", "jacobi"),
            ("[scheme.projective]\nsweeps = 3", "scheme.projective.sweeps", ""),
            ("[scheme.pbd]\nstiffness = 2024-01-01", "scheme.pbd.stiffness", "date, expected a number"),
            ("[scheme.mine]\na = [[0]]\nb = [2024-01-01]", "scheme.mine.b.0", "date, expected a number"),
            ("[scheme.xpbd]\nsubsteps = 0", "scheme.xpbd.substeps", ""),
            ("[study]\nkind = 'solvers'\nsolvers = ['dftl']", "study.solvers.0", "no iteration"),
            ("[study]\nkind = 'ensemble'\nreplicas = 1000000\nperturb = 1", "study.replicas", "at most"),
        ],
    );
    let floor = "obstacle.floor.plane={ point = [0, -1, 0], normal = [0, 1, 0] }";
    assert_fails(
        SHEET,
        &[
            (&["time.integrator=xpbd", floor, "contact.method=barrier"], &["xpbd", "projection"]),
            (&["time={ integrator = 'xpbd', duration = 1, adaptive.tolerance = 1e-3 }"], &["adaptive"]),
        ],
    );
}
