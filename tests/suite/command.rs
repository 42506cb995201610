//! Commands and options.

use crate::harness::*;

#[test]
fn quiet_prints_nothing_and_json_prints_one_object() {
    let sandbox = Sandbox::new();
    let [_, beam] = on_both_elements(BEAM);
    let quiet = sandbox.write("case.toml", beam).stiffstep(&["run", "case.toml", "--quiet"]).succeeds();
    assert_eq!((quiet.stdout + &quiet.stderr).as_str(), "");
    assert!(sandbox.path("out/case/summary.json").exists());
    let result = sandbox.stiffstep(&["run", "case.toml", "--json", "--threads", "3"]).succeeds().json();
    assert!(result["status"] == "completed" && result["threads"] == 3);
    assert_eq!(sandbox.stiffstep(&["run", "absent.toml", "--json"]).json()["status"], "error");
}

#[test]
fn options_that_cannot_apply_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["demo", "--threads", "0"]).fails(2, &["--threads"]);
    sandbox.stiffstep(&["init", "twist", "--set", "time.dt=1"]).fails(2, &["does not take"]);
    sandbox.stiffstep(&["demo", "cantilver"]).fails(2, &["did you mean `cantilever`"]);
}

#[test]
fn init_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["init", "cantilever"]).succeeds();
    sandbox.stiffstep(&["init", "twist"]).succeeds();
    sandbox.write("twist.toml", "mine").stiffstep(&["init", "twist"]).fails(2, &["twist.toml", "exists"]);
    assert_eq!(sandbox.read("twist.toml"), "mine");
}

#[test]
fn the_schema_describes_the_keys_and_allows_no_others() {
    let schema = Sandbox::new().stiffstep(&["schema"]).succeeds().json();
    let solid = &schema["$defs"]["SolidTable"];
    assert!(schema["additionalProperties"] == false && solid["additionalProperties"] == false);
    assert!(solid["properties"]["poisson"]["exclusiveMaximum"] == 0.5 && solid["required"][0] == "density");
}

#[test]
fn one_item_of_a_default_list_can_be_set() {
    let by_item = history(BEAM, &["gravity.0=3", "solid.beam.spin.2=1"]);
    assert_eq!(by_item.rows, history(BEAM, &["gravity=[3,-9.81,0]", "solid.beam.spin=[0,0,1]"]).rows);
}

#[test]
fn the_check_passes_for_every_material_with_faint_viscosity_in_steel() {
    let sandbox = Sandbox::new();
    for material in sandbox.write("case.toml", BEAM).stiffstep(&["list", "--json"]).json()["materials"]
        .as_array()
        .unwrap()
    {
        let settings = [
            &format!("solid.beam.material={}", material["name"]),
            "solid.beam.young=2e11",
            "solid.beam.poisson=0.4999",
            "solid.beam.viscosity={phi=1e-3,psi=1e-3}",
        ];
        assert!(
            sandbox
                .with_settings(&["check", "case.toml"], &settings)
                .succeeds()
                .stdout
                .contains("12 of 12 derivatives pass")
        );
    }
}
