//! The network's input features at a node, and the frame in which its outputs are read.

use super::axis_angle::AxisAngle;
use super::network::{INPUTS, LANES, OUTPUTS, Perceptron};
use super::{Correction, LinearBody, Response};
use crate::math::{Vec3, at_node, dense, parallel};

/// Fewer nodes than this are not worth handing to another thread.
const NODES_PER_TASK: usize = 32 * LANES;

/// The features of one response that are common to all the body's nodes.
pub struct Features<'a> {
    body: &'a LinearBody,
    response: &'a Response,
    /// The direction of the load that the body resists. It is shorter where the load is partly a couple.
    load: Vec3,
    /// The middle of the rest shape along `load`, and half its extent.
    span: [f64; 2],
    /// The mean path from the pins to that load, as a fraction of the longest.
    leverage: f64,
    /// What turning the applied loads has added to their work, over the energy. It is squeezed to within ±1.
    feedback: f64,
}

/// The correction of a node is `warped`, and the network's outputs times the vectors of its `frame`.
pub struct NodeFeatures {
    pub inputs: [f32; INPUTS],
    pub warped: Vec3,
    pub frame: [Vec3; OUTPUTS],
}

fn ratio(above: f64, below: f64) -> f64 {
    if below > 0.0 { above / below } else { 0.0 }
}

fn warped(response: &Response, node: usize) -> Vec3 {
    AxisAngle::new(at_node(&response.spins, node)).warp(at_node(&response.displacement, node))
}

impl<'a> Features<'a> {
    pub fn new(body: &'a LinearBody, response: &'a Response, applied: &[f64]) -> Self {
        let (mut net, mut gross, mut second_moment, mut gained) = (Vec3::zeros(), 0.0, 0.0, 0.0);
        for (node, &distance) in body.distances.iter().enumerate() {
            let (turn, moved) =
                (AxisAngle::new(at_node(&response.spins, node)), at_node(&response.displacement, node));
            let force = turn.apply(at_node(&response.resistance, node)) * distance;
            net += force;
            gross += force.norm();
            second_moment += force.norm() * distance;
            gained += (turn.apply(moved) - moved).dot(&at_node(applied, node));
        }
        let (load, along) = (net * ratio(1.0, gross), net.try_normalize(0.0).unwrap_or(Vec3::x()));
        let places = body.model.nodes.rest.iter().map(|rest| rest.dot(&along));
        let [low, high] = places.fold([f64::MAX, f64::MIN], |[low, high], own| [low.min(own), high.max(own)]);
        Self {
            body,
            response,
            load,
            span: [0.5 * (low + high) * load.norm(), 0.5 * (high - low)],
            leverage: ratio(second_moment, gross * body.farthest),
            feedback: ratio(gained, 2.0 * response.energy() + gained.abs()),
        }
    }

    /// The inputs are ratios, so neither size nor stiffness matters. The frame is of second order in the load, so
    /// small motions stay linear, and it is made of true vectors, so a mirror image gets the mirrored answer.
    pub fn of_node(&self, node: usize) -> NodeFeatures {
        let (body, moved, spin) =
            (self.body, at_node(&self.response.displacement, node), at_node(&self.response.spins, node));
        let (length, angle) = (moved.norm(), spin.norm());
        let (slope, axis, heading) =
            (ratio(length, body.distances[node]), spin * ratio(1.0, angle), moved * ratio(1.0, length));
        let inputs = [
            slope + angle - 1.0,
            8.0 * ratio(slope, slope + angle) - 3.5,
            3.0 * heading.dot(&axis).abs() - 0.5,
            3.0 * ratio(body.distances[node], body.farthest) - 1.5,
            (body.model.nodes.rest[node].dot(&self.load) - self.span[0]) / self.span[1],
            1.5 * body.outward[node].dot(&self.load),
            4.0 * body.poisson[node] - 1.0,
            3.0 * heading.dot(&self.load) - 2.0,
            8.0 * self.leverage - 6.0,
            4.0 * self.feedback,
        ];
        let frame = [
            moved * (slope + angle),
            spin.cross(&moved),
            spin * moved.dot(&axis),
            spin * (self.load.dot(&axis) * length),
            moved * self.feedback,
        ];
        NodeFeatures { inputs: inputs.map(|input| input as f32), warped: warped(self.response, node), frame }
    }

    /// Sets the corrected displacements of consecutive `nodes`, from node `first` on.
    fn correct(&self, network: &Perceptron, first: usize, nodes: &mut [[f64; 3]]) {
        for (first, nodes) in (first..).step_by(LANES).zip(nodes.chunks_mut(LANES)) {
            let features: [NodeFeatures; LANES] =
                std::array::from_fn(|lane| self.of_node(first + lane.min(nodes.len() - 1)));
            let outputs = network.outputs(&std::array::from_fn(|input| {
                std::array::from_fn(|lane| features[lane].inputs[input])
            }));
            for (lane, (out, NodeFeatures { warped, frame, .. })) in
                nodes.iter_mut().zip(&features).enumerate()
            {
                *out = frame
                    .iter()
                    .zip(&outputs)
                    .fold(*warped, |sum, (vector, output)| sum + vector * f64::from(output[lane]))
                    .into();
            }
        }
    }
}

impl Correction {
    /// Sets `out` to the corrected displacement of a `body` under the `applied` loads. Pinned DOFs stay in place.
    pub fn apply(&self, body: &LinearBody, response: &Response, applied: &[f64], out: &mut [f64]) {
        let nodes = out.as_chunks_mut::<3>().0;
        match self {
            Self::None => nodes.copy_from_slice(response.displacement.as_chunks().0),
            Self::Warping => {
                nodes.iter_mut().enumerate().for_each(|(node, out)| *out = warped(response, node).into())
            }
            Self::Embedded => unreachable!("a run has chosen its model"),
            Self::Network(learned) => {
                let features = Features::new(body, response, applied);
                parallel::for_each(nodes.chunks_mut(NODES_PER_TASK).enumerate(), |(task, nodes)| {
                    features.correct(&learned.network, task * NODES_PER_TASK, nodes)
                });
            }
        }
        dense::update(out, [&body.model.free], |moved, [free]| moved * free);
    }
}
