//! A rule for every key: what it is about, and when a run that reads that aspect still leaves it unread.
//!
//! A key that no rule names is reported. A table is looked into only if some rule is for its keys. Otherwise its own
//! rule holds for all that is in it.

use super::RunSetup;
use super::exceptions as unless;
use super::work::Aspect::{self, *};
use toml::Value;

/// Gives the report for a dotted key, if the run does not read it.
type Exception = fn(&RunSetup, &str) -> Option<String>;

pub struct KeyRule {
    /// Dotted keys, in which `*` stands for any name.
    tables: &'static [&'static str],
    keys: &'static [&'static str],
    pub aspect: Aspect,
    pub exception: Exception,
    /// Whether a value that is not the default still asks for nothing, or may have been written by an earlier run.
    pub is_implied: fn(&RunSetup, &Value) -> bool,
}

const ANY_NAME: &str = "*";
const TOP: &[&str] = &[""];
const BODIES: &[&str] = &["solid.*", "cloth.*", "strand.*", "network.*", "rod.*", "shell.*"];
const MATERIALS: &[&str] = &["solid.*", "solid.*.region.*"];
const SPRINGS: &[&str] = &["cloth.*", "strand.*", "network.*"];
const RAYLEIGH: &[&str] = &[
    "solid.*.rayleigh",
    "cloth.*.rayleigh",
    "strand.*.rayleigh",
    "network.*.rayleigh",
    "rod.*.rayleigh",
    "shell.*.rayleigh",
];
const SELECTION: &[&str] = &["box", "sphere", "nodes", "group", "body"];

#[rustfmt::skip]
const RULES: &[KeyRule] = &[
    rule(TOP, &["format", "title", "module", "parameters", "linkage", "scheme", "solver", "output", "study"], Experiment),
    rule(&["parameters"], &[ANY_NAME], Experiment),

    rule(TOP, &["solid", "cloth", "strand", "network", "rod", "shell", "pin"], Body),
    rule(&["solid", "solid.*.region", "cloth", "strand", "network", "rod", "shell", "pin"], &[ANY_NAME], Body),
    rule(BODIES, &["scale", "rotate", "translate"], Body),
    rule(BODIES, &["velocity", "spin", "start"], Start),
    rule(BODIES, &["rayleigh"], Damping),
    rule(RAYLEIGH, &["mass"], Damping),
    rule(RAYLEIGH, &["stiffness"], Damping).except(unless::inextensible),

    rule(&["solid.*"], &["mesh", "box", "element", "mass", "refine", "weld", "region"], Body),
    rule(&["solid.*.region.*"], SELECTION, Body),
    rule(MATERIALS, &["material", "young", "poisson", "lambda", "mu", "density"], Body),
    rule(MATERIALS, &["viscosity"], Damping),
    rule(MATERIALS, &["invertible", "plasticity"], FiniteStrain),
    rule(MATERIALS, &["fracture"], Breaking),

    rule(&["cloth.*"], &["mesh", "grid", "density", "bending", "bulk"], Body),
    rule(&["shell.*"], &["mesh", "grid", "thickness", "young", "poisson", "density", "bulk"], Body),
    rule(&["shell.*"], &["max_stretch"], FiniteStrain),
    rule(&["cloth.*", "shell.*"], &["pressure", "wind"], Loading),
    rule(&["cloth.*", "shell.*"], &["tear"], Breaking),
    rule(&["strand.*"], &["from", "to", "particles", "mass", "tuft"], Body),
    rule(&["network.*"], &["points", "masses", "bonds"], Body),
    rule(&["rod.*"], &["from", "to", "segments", "curl", "points", "mesh", "tuft"], Body),
    rule(&["rod.*"], &["radius", "young", "poisson", "density"], Body),
    rule(SPRINGS, &["stiffness"], Body),
    rule(SPRINGS, &["damping"], Damping).except(unless::inextensible),
    rule(SPRINGS, &["thickness"], Contact).except(unless::without_contact),

    rule(&["pin.*"], SELECTION, Body),
    rule(&["pin.*"], &["axes", "clamp"], Body),
    rule(&["pin.*"], &["move"], Driving),
    rule(&["pin.*"], &["until"], Release),

    rule(TOP, &["gravity"], Loading).implied(unless::is_weightless),
    rule(TOP, &["load"], Loading),
    rule(&["load"], &[ANY_NAME], Loading),
    rule(&["load.*"], SELECTION, Loading),
    rule(&["load.*"], &["force", "traction", "pressure", "acceleration", "moment", "ramp"], Loading),

    rule(TOP, &["obstacle"], Contact),
    rule(&["obstacle"], &[ANY_NAME], Contact),
    rule(&["obstacle.*"], &["plane", "sphere", "cylinder", "box", "mesh", "scale", "rotate", "translate", "move"], Contact),
    rule(&["obstacle.*", "contact"], &["friction"], Contact).except(unless::friction_is_replaced),
    rule(TOP, &["contact"], Contact).except(unless::nothing_can_meet).implied(unless::is_method_of_obstacles),
    rule(&["contact"], &["method"], Contact),
    rule(&["contact"], &["self"], Contact).except(unless::meeting_only_obstacles),
    rule(&["contact"], &["distance"], Contact).except(unless::not_barrier),
    rule(&["contact"], &["stiffness"], Contact).except(unless::not_penalty),
    rule(&["contact"], &["tangential_scale"], Contact).except(unless::not_projection),
    rule(&["contact"], &["restitution"], Contact).except(unless::not_bouncing),

    rule(TOP, &["probe"], Probe).except(unless::probes_unrecorded),
    rule(&["probe"], &[ANY_NAME], Probe),
    rule(&["probe.*"], &["at", "body", "snap"], Probe),

    rule(TOP, &["time"], Time),
    rule(&["time"], &["integrator", "dt", "steps", "duration", "adaptive"], Stepping),
    rule(&["time"], &["start"], StaticStart),
    rule(&["scheme"], &[ANY_NAME], Scheme).except(unless::scheme_unused),
    rule(&["solver"], &["linear", "tolerance", "max_iterations"], Solver).except(unless::nothing_solved),

    rule(&["output"], &["frames", "checkpoint", "bake"], Frames).except(unless::output_unwritten),
    rule(&["output"], &["every"], Frames).except(unless::without_frames),
    rule(&["output"], &["video"], Video).except(unless::output_unwritten),
    rule(&["output.video"], &["size", "fps"], Video),
    rule(&["output.video"], &["color"], Frames),
];

const fn rule(tables: &'static [&'static str], keys: &'static [&'static str], aspect: Aspect) -> KeyRule {
    KeyRule { tables, keys, aspect, exception: |_, _| None, is_implied: |_, _| false }
}

impl KeyRule {
    const fn except(self, exception: Exception) -> Self {
        Self { exception, ..self }
    }

    const fn implied(self, is_implied: fn(&RunSetup, &Value) -> bool) -> Self {
        Self { is_implied, ..self }
    }
}

/// Whether the keys of the tables that match this `pattern` have rules of their own.
pub fn has_rules(pattern: &str) -> bool {
    RULES.iter().any(|rule| rule.tables.contains(&pattern))
}

/// The rule for the key `name` of a table that matches `pattern`, and the pattern of that key.
pub fn find(pattern: &str, name: &str) -> Option<(&'static KeyRule, String)> {
    RULES.iter().filter(|rule| rule.tables.contains(&pattern)).find_map(|rule| {
        let key = rule.keys.iter().find(|key| [name, ANY_NAME].contains(key))?;
        Some((rule, super::joined(pattern, key)))
    })
}
