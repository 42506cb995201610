//! Bad schemes, loads, formulas, networks and studies get status 2 and a message with the key and the cause.

use crate::harness::*;

#[test]
fn a_bad_scheme_is_refused_with_the_reason() {
    let cases = [
        ("a = [[0], [1]]\nb = [0.5, 0.4]", "scheme.s.b", "sum to 0.9"),
        ("a = [[0], [1]]\nb = [1]", "scheme.s.b", "each of the 2 rows"),
        ("a = [[0], [1]]\nb = [0.5, 0.5]\nc = [0, 0.5]", "scheme.s.a.1", "inconsistent"),
        ("a = [[-1]]\nb = [1]", "scheme.s.a.0", "negative"),
        ("a = []\nb = []", "scheme.s.a", "1 to 32 rows"),
        ("a = [[1]]", "scheme.s", "both `a` and `b`"),
        ("base = 'rk4'\nb = [1]", "scheme.s.b", "not both"),
        ("base = 'rk4'\nbeta = 1", "scheme.s.beta", "no parameters"),
        ("base = 'newmrak'", "scheme.s.base", "did you mean `newmark`"),
        ("base = 'newmark'\nrho_infinity = 0.5", "scheme.s.rho_infinity", "beta, gamma"),
        ("base = 'generalized-alpha'\nrho_infinity = 2", "scheme.s.rho_infinity", "from 0 to 1"),
        (
            "base = 'generalized-alpha'\nrho_infinity = 0.5\nbeta = 1",
            "scheme.s.rho_infinity",
            "give it, or them",
        ),
    ];
    assert_refused(&[BEAM, "[scheme.s]\n"].concat(), &cases);
}

#[test]
fn a_bad_load_formula_or_network_is_refused() {
    let network = "[network.n]\npoints = [[0, 0, 0], [1, 0, 0], [1, 0, 0]]\nstiffness = 1\n";
    let cases = [
        ("[load.l]\nforce = [1, 0, 0]\npressure = 1", "load.l", "exactly one"),
        ("[load.l]\nnodes = [0]\npressure = 1", "load.l", "boundary faces"),
        ("[load.l]\npressure = 't'", "load.l.pressure", "`t` can only be used"),
        ("[load.l]\npressure = 1\nramp = 'sin(t'", "load.l.ramp", "expected `)`"),
        ("[load.l]\npressure = 1\nramp = 'sqrt(0.05 - t)'", "load.l.ramp", "not finite at t = 0.05"),
        ("[load.l]\npressure = 1\nramp = 'absent.csv'", "load.l.ramp", "cannot read"),
        (
            "[load.l]\npressure = 1\nramp = [{ time = 1, factor = 1 }, { time = 0, factor = 1 }]",
            "load.l.ramp.1.time",
            "order",
        ),
        ("[parameters]\nload = 1\n[load.l]\npressure = 'laod'", "load.l.pressure", "did you mean `load`"),
        ("[parameters]\na = 'b'\nb = 'a'", "parameters.a", "circle"),
        ("[parameters]\nt = 1", "parameters.t", "for themselves"),
        (
            "[solid.beam.region.r]\nsphere = { center = [9, 9, 9], radius = 1 }",
            "solid.beam.region.r",
            "no element",
        ),
        (&format!("{network}masses = [1, 2]\nbonds = []"), "network.n.masses", "3 points"),
        (&format!("{network}masses = 1\nbonds = [[0, 3]]"), "network.n.bonds.0", "out of range"),
        (&format!("{network}masses = 1\nbonds = [[1, 2]]"), "network.n.bonds.0", "no length"),
        ("adaptive = { tolerance = 1e-3 }", "time.adaptive", "need `duration`"),
    ];
    assert_refused(BEAM, &cases);
}

#[test]
fn a_bad_study_is_refused_before_any_run() {
    let sweep = "kind = 'sweep'\nvary = [{ key = 'solid.beam.poisson', values = [0.3, 0.4] }]\n";
    let cases = [
        ("kind = 'modes'\ndt = [1]", "study.dt", "its keys are count"),
        ("kind = 'modes'\ncount = 1000", "study.count", "at most 200"),
        ("kind = 'advise'", "study", "missing key `error`"),
        ("kind = 'convergence'\ndt = [1]", "study.dt", "longer than the duration"),
        ("kind = 'spectrum'\nomega_dt = [1e20]", "study.omega_dt", "1e7"),
        ("kind = 'solvers'\nsolvers = []", "study.solvers", "list some"),
        (&sweep.replace("0.4", "0.5"), "solid.beam.poisson", "with the value 0.5"),
        (&format!("{sweep}reduce = {{ max = ['tip.yu'] }}"), "study.reduce.max.0", "did you mean"),
        (&format!("{sweep}reduce = {{ max = ['total'], after = 1 }}"), "study.reduce.after", "ends before"),
        (&format!("{sweep}of = 'modes'\nreduce = {{}}"), "study.reduce", "no use for it"),
    ];
    assert_refused(&[BEAM, "[study]\n"].concat(), &cases);
}
