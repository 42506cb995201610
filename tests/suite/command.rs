//! Commands and options.

use crate::harness::*;

#[test]
fn quiet_prints_nothing_and_json_prints_one_object() {
    let sandbox = Sandbox::new();
    let quiet = sandbox.write("case.toml", BEAM).stiffstep(&["run", "case.toml", "--quiet"]).succeeds();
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
