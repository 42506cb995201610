//! The states in which derivatives are checked.

use crate::math::{Mat3, Random, Vec3, dense};
use crate::model::{BlockKind, Model, State};

/// An energy may be infinite in this state, and is then not checked there.
pub const INVERTED: &str = "inverted";

/// Stretches that keep the volume. The first under which every plastic term flows sets the yielded state's history.
const DRAWS: [f64; 4] = [1.15, 1.5, 3.0, 10.0];

/// A step leaves elements on their yield surface, where the force has a kink. This much more displacement clears it.
const PAST_YIELD: f64 = 1.001;

pub type NamedState = (&'static str, State);

pub fn noise(model: &Model, random: &mut Random, amplitude: f64) -> Vec<f64> {
    (0..model.dofs()).map(|dof| amplitude * model.nodes.clearances[dof / 3] * random.signed()).collect()
}

/// Noise of this `amplitude`, as a fraction of each node's clearance, with a uniform `map` on top. Below a tenth it inverts nothing.
fn distorted(model: &Model, random: &mut Random, amplitude: f64, map: Mat3<f64>) -> State {
    let mut state = State {
        displacement: noise(model, random, amplitude),
        velocity: noise(model, random, 10.0 * amplitude),
        ..State::default()
    };
    let nodes = model.nodes.rest.iter().zip(&model.nodes.kinds);
    for ((rest, kind), displacement) in nodes.zip(state.displacement.as_chunks_mut::<3>().0) {
        let vector = match *kind {
            BlockKind::Point => rest - model.nodes.rest[0],
            BlockKind::Director(director) => director,
            BlockKind::Scalars(_) => continue,
        };
        let uniform = (map - Mat3::IDENTITY).apply(vector.into());
        *displacement = (Vec3::from(uniform) + Vec3::from(map.apply(*displacement))).into();
    }
    state
}

fn strain(random: &mut Random, size: f64) -> Mat3<f64> {
    let entries = random.vector(9);
    Mat3::from_fn(|i, j| size * entries[3 * i + j]).plus_identity(1.0)
}

fn stretch(random: &mut Random, stretches: [f64; 3]) -> Mat3<f64> {
    random.rotation() * Mat3::from_fn(|i, j| if i == j { stretches[i] } else { 0.0 }) * random.rotation()
}

/// A state with every component of strain, to take a prestress from.
pub fn strained(model: &Model) -> State {
    let random = &mut Random::new(0);
    let map = strain(random, 0.01);
    distorted(model, random, 0.01, map)
}

pub fn seeded(model: &Model, random: &mut Random) -> Vec<NamedState> {
    let maps = [
        ("rest", 0.0, Mat3::IDENTITY),
        ("strained", 0.01, strain(random, 0.01)),
        ("turned and distorted", 0.06, random.rotation() * strain(random, 0.15)),
        (INVERTED, 0.02, stretch(random, [1.3, 1.0, -0.5])),
    ];
    let mut states: Vec<NamedState> =
        maps.map(|(name, amplitude, map)| (name, distorted(model, random, amplitude, map))).into();
    if model.has_history() {
        let mut yielded = states[2].1.clone();
        for draw in DRAWS {
            let map = stretch(random, [draw, draw.powf(-0.4), draw.powf(-0.6)]);
            let mut drawn = State { last_dt: f64::MAX, ..distorted(model, random, 0.01, map) };
            let unyielded = model
                .terms
                .iter()
                .filter(|term| term.info().has_history && term.commit(&mut drawn) == 0.0)
                .count();
            yielded.history = drawn.history;
            if unyielded == 0 {
                break;
            }
        }
        states.push(("yielded", yielded));
    }
    states
}

/// The states in which an approximate stiffness must be exact.
pub fn unstressed(model: &Model, random: &mut Random) -> Vec<NamedState> {
    [("rest", Mat3::IDENTITY), ("turned", random.rotation())]
        .map(|(name, map)| (name, distorted(model, random, 0.0, map)))
        .into()
}

pub fn saved(model: &Model, mut state: State) -> Vec<NamedState> {
    if model.has_history() {
        dense::scale(&mut state.displacement, PAST_YIELD);
    }
    vec![("checkpoint", state)]
}
