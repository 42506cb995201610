//! Every count has a limit that `docs/limits.md` states, and what passes one is refused at once.

use crate::harness::*;
use serde_json::Value;
use std::collections::BTreeSet;

/// Adds the dotted key of each whole number within `node`, a part of the schema `root`.
fn add_counts(root: &Value, node: &Value, key: &str, counts: &mut BTreeSet<String>) {
    if node["type"] == "integer"
        || node["type"].as_array().is_some_and(|types| types.contains(&"integer".into()))
    {
        counts.insert(key.trim_start_matches('.').to_owned());
    }
    let referred = node["$ref"].as_str().and_then(|target| root.pointer(&target[1..]));
    let alternatives =
        ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|name| node[name].as_array()).flatten();
    for inner in referred.into_iter().chain(node.get("items")).chain(alternatives) {
        add_counts(root, inner, key, counts);
    }
    let properties =
        node["properties"].as_object().into_iter().flatten().map(|(name, inner)| (name.as_str(), inner));
    for (name, inner) in properties.chain(node.get("additionalProperties").map(|inner| ("NAME", inner))) {
        add_counts(root, inner, &format!("{key}.{name}"), counts);
    }
}

#[test]
fn every_count_of_the_schema_and_the_command_line_has_a_stated_limit() {
    let (sandbox, mut counts) = (Sandbox::new(), BTreeSet::new());
    let schema = sandbox.stiffstep(&["schema"]).succeeds().json();
    add_counts(&schema, &schema, "", &mut counts);
    for line in sandbox.stiffstep(&["run", "--help"]).stdout.lines().filter(|line| line.contains("N>")) {
        if let [option, "<N>" | "<K/N>", ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            counts.insert(option.to_owned());
        }
    }
    assert!(
        ["strand.NAME.tuft.count", "study.vary.values.count", "--jobs"]
            .iter()
            .all(|key| counts.contains(*key))
    );
    let page = std::fs::read_to_string(project("docs/limits.md")).unwrap();
    let first_cells = page.split("## Counts").nth(1).unwrap().lines().filter_map(|row| row.split('|').nth(1));
    let stated: Vec<&str> = first_cells.flat_map(|cell| cell.split(['`', ' '])).collect();
    counts.retain(|key| !stated.contains(&key.as_str()));
    assert!(counts.is_empty(), "docs/limits.md lacks {counts:?}");
}

#[test]
fn products_of_counts_are_limited_too() {
    let xpbd = |keys: &str| format!("scheme.own={{base='xpbd', {keys}}}");
    let cases = [
        (xpbd("substeps=10000"), "scheme.own.substeps: 1000000 steps of 10000 substeps"),
        (xpbd("substeps=100, iterations=1e8"), "1e10 passes"),
    ];
    for (scheme, cause) in cases {
        Sandbox::new()
            .run(THREAD, &["time.integrator=own", "time.steps=1e6", &scheme])
            .fails(2, &[cause, "1e9"]);
    }
    let crank = "[linkage.crank]\npoints = { axle = [0, 0], pin = [1, 0] }\nlinks = { arm = ['axle', 'pin'] }\nfixed = ['axle']\ndrive = 'arm'";
    let sandbox = Sandbox::new();
    sandbox
        .run(crank, &["study={kind='kinematics', steps=1e6, turns=1e6}"])
        .fails(2, &["study.turns", "1e12", "1e9"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn named_tables_and_shards_are_limited() {
    let schemes: String = (0..1001).map(|number| format!("[scheme.s{number}]\nbase = 'newmark'\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.run(&[BEAM, &schemes].concat(), &[]).fails(2, &["scheme: there are 1001", "the limit is 1000"]);
    let pins: String = (0..20_000).map(|node| format!("pin.p{node}.nodes = [{node}]\n")).collect();
    let strand = "strand.long = { from = [0, 0, 0], to = [1, 0, 0], particles = 500001, mass = 1 }\ntime.integrator = 'dftl'";
    sandbox.run(&(pins + strand), &[]).fails(2, &["20000 pins, loads and probes", "the limit is 1e10"]);
    sandbox.stiffstep(&["run", "case.toml", "--shard", "0/1000001"]).fails(2, &["at most 1000000"]);
}

const TUFT: &str = "[strand.hair]
from = [0, 0, 0]
to = [1, 0, 0]
mass = 1
stiffness = 10
particles = 3
thickness = 0.01
tuft = { count = 1000, radius = 0.01 }
[contact]
[time]
dt = 0.01
steps = 1";

#[test]
fn a_tuft_that_overlaps_itself_is_refused_before_its_pairs_are_listed() {
    Sandbox::new().run(TUFT, &[]).fails(2, &["`hair` overlaps itself", "contact.self = false"]);
    Sandbox::new().run(TUFT, &["strand.hair.tuft={count=4, radius=0.021}"]).succeeds();
}

#[test]
fn a_crowded_tuft_is_refused_only_where_its_strands_meet() {
    let crowded = "strand.hair.tuft={count=4000, radius=1e-6}";
    for integrator in ["time.integrator=backward-euler", "time.integrator=xpbd"] {
        Sandbox::new()
            .run(TUFT, &[crowded, integrator])
            .fails(2, &["pairs of nodes are within", "the limit here"]);
    }
    Sandbox::new().run(TUFT, &[crowded, "time.integrator=xpbd", "contact.self=false"]).succeeds();
}
