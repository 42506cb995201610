//! Messages that must name the real cause.

use crate::harness::*;

#[test]
fn a_setting_that_adds_a_table_gets_the_real_error() {
    for (setting, message) in [
        ("probe.far.at=[1,2]", "--set probe.far.at=[1,2]: probe.far.at: expected three numbers"),
        ("probe.tip2.at=[9,9,9]", "probe.tip2.at: it is"),
        ("solid.other.young=1", "solid.other: missing key `density`\n"),
        ("solid.beem.young=1", "missing key `density`; this table is new, so did you mean `beam`?"),
    ] {
        let output = Sandbox::new().run(BEAM, &[setting]);
        output.fails(2, &[message]);
        assert!(!output.stderr.contains("unknown name"), "{output:?}");
    }
}

#[test]
fn a_ramp_that_is_parted_by_spaces_is_the_same_ramp() {
    let with = |name: &str, contents: &str| {
        let (sandbox, load) = (Sandbox::new(), format!("load.pull={{force=[1,0,0],ramp='{name}'}}"));
        sandbox.write(name, contents).run(SPRING, &["time={dt=0.1,steps=3}", &load]).succeeds();
        sandbox.table("history.csv")
    };
    let spaced = with("r.dat", "# factor time\n 0.0e+00  0.0e+00\n 1.5e+00  2.0e-01\n");
    assert!(spaced.last("tip.ux") > 0.0 && spaced == with("r.csv", "time,factor\n0,0\n0.2,1.5\n"));
}

#[test]
fn a_fitted_value_that_runs_to_zero_says_so() {
    let moving = format!("{SPRING}[time]\nintegrator = 'backward-euler'\ndt = 0.02\nsteps = 20\n");
    let kick = "network.spring.velocity=[0.1,0,0]";
    let fit = "study={kind='fit',parameters=['network.spring.damping'],target='target.csv'}";
    // The second swings wider than any damping allows, and the third has a slight damping to find.
    for (truth, is_zero) in
        [(kick, true), ("network.spring.velocity=[0.101,0,0]", true), ("network.spring.damping=1e-3", false)]
    {
        let sandbox = Sandbox::new();
        sandbox.run(&moving, &[kick, truth]).succeeds();
        sandbox.write("target.csv", sandbox.read("out/history.csv"));
        let warnings = sandbox.run(&moving, &[kick, "network.spring.damping=1", fit]).succeeds().stderr;
        assert_eq!(
            warnings.contains("runs to zero in network.spring.damping"),
            is_zero,
            "{truth}: {warnings}"
        );
        assert!(!warnings.contains("say nothing") && !warnings.contains("hardly"), "{warnings}");
    }
}

#[test]
fn an_experiment_as_editors_leave_it_is_read_or_explained() {
    let step = ["time={dt=0.1,steps=1}"];
    assert_eq!(history(&SPRING.replace('\n', "\r"), &step), history(SPRING, &step));
    Sandbox::new()
        .run(&edited(SPRING, "stiffness = ", "stiffness =\u{a0}"), &step)
        .fails(2, &["line 7", "non-breaking space"]);
}
