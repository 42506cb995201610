//! The joints of a linkage against central differences: each alone, and all of them assembled.

use crate::analysis::check::{Derivative, Finding, SweepErrors, relative_error, sweep};
use crate::linkage::{Assembly, Freedom, Joint, LinkPoses, ReachGoal, Vec2};
use crate::math::{Random, dense, parallel};

/// Where the sensitivities are checked, in degrees of the drive.
const TURNED: f64 = 40.0;

/// A pose, with a direction in which to perturb its unknowns and one for its lengths.
struct PerturbedPose {
    state: &'static str,
    assembly: Assembly,
    motion: Vec<f64>,
    growth: Vec<f64>,
    /// How each seat moves along `growth`.
    seat_rates: Vec<Vec2>,
}

pub fn check_linkage(drawn: &Assembly, reach: Option<ReachGoal>) -> Vec<Finding> {
    let mechanism = drawn.mechanism.clone();
    let mut random = Random::new(0);
    let mut drawn = drawn.clone();
    let mut names = mechanism.joint_names.clone();
    if let Some(ReachGoal { point, target }) = reach {
        names.push(format!("reach({})", mechanism.point_name(point)));
        drawn.joints.push(Joint::Fixed(mechanism.seats[point][0], target - mechanism.origin));
    }
    let mut scattered = drawn.clone();
    scattered.pose.displace(&mechanism.links, 1.0, &noise(&drawn, &mut random));
    let subjects = [("drawn", drawn.clone()), ("scattered", scattered)]
        .map(|(state, assembly)| PerturbedPose::new(state, assembly, &mut random));
    let all = 0..names.len();
    let groups: Vec<_> = names
        .iter()
        .enumerate()
        .map(|(joint, name)| (name.as_str(), joint..joint + 1))
        .chain([("assembled", all)])
        .collect();
    let findings = parallel::map(groups, |(name, joints)| {
        let kinds = [Derivative::ConstraintJacobian, Derivative::LengthJacobian];
        kinds.map(|derivative| {
            worst(name, derivative, &subjects, |subject| {
                subject.errors(derivative, &subject.assembly.joints[joints.clone()])
            })
        })
    });
    let mut findings: Vec<Finding> = findings.into_iter().flatten().collect();
    // Elsewhere a point has no derivative by the lengths: a redundant linkage jams, and a free one can go any way.
    let is_regular = mechanism.drawing.drive.is_some()
        && drawn.freedom() == Freedom { mobility: 1, redundancy: 0, is_singular: false };
    if is_regular && drawn.turn_to(TURNED).is_ok() {
        let turned = [PerturbedPose::new("turned", drawn, &mut random)];
        findings.push(worst(
            "assembled",
            Derivative::Sensitivity,
            &turned,
            PerturbedPose::sensitivity_errors,
        ));
    }
    findings
}

fn worst(
    name: &str,
    derivative: Derivative,
    subjects: &[PerturbedPose],
    errors: impl Fn(&PerturbedPose) -> SweepErrors,
) -> Finding {
    let finding = |subject: &PerturbedPose| Finding {
        name: name.to_owned(),
        derivative,
        state: subject.state,
        errors: errors(subject),
        unstressed_error: None,
    };
    subjects.iter().map(finding).max_by(|a, b| a.error().total_cmp(&b.error())).expect("there is a state")
}

/// Up to a link's radius along each axis, and up to a radian.
fn noise(assembly: &Assembly, random: &mut Random) -> Vec<f64> {
    assembly.mechanism.links.iter().flat_map(|link| [(); 3].map(|()| link.radius * random.signed())).collect()
}

fn flat(vectors: impl Iterator<Item = Vec2>) -> Vec<f64> {
    vectors.flat_map(<[f64; 2]>::from).collect()
}

/// The central difference of the values that `at` gives for a perturbation.
fn difference(step: f64, at: impl Fn(f64) -> Vec<f64>) -> Vec<f64> {
    at(step).iter().zip(at(-step)).map(|(ahead, behind)| (ahead - behind) / (2.0 * step)).collect()
}

impl PerturbedPose {
    fn new(state: &'static str, assembly: Assembly, random: &mut Random) -> Self {
        let (mechanism, lengths) = (&assembly.mechanism, &assembly.pose.lengths);
        let growth: Vec<f64> = lengths.iter().map(|length| length * random.signed()).collect();
        let shapes = mechanism
            .links
            .iter()
            .flat_map(|link| link.shape(&lengths[link.lengths()], |own| growth[link.first_length + own]));
        Self {
            state,
            motion: noise(&assembly, random),
            seat_rates: shapes.map(|[_, rate]| rate).collect(),
            growth,
            assembly,
        }
    }

    fn grown(&self, step: f64) -> Vec<f64> {
        self.assembly
            .pose
            .lengths
            .iter()
            .zip(&self.growth)
            .map(|(length, growth)| length + step * growth)
            .collect()
    }

    fn errors(&self, derivative: Derivative, joints: &[Joint]) -> SweepErrors {
        let (links, pose) = (&self.assembly.mechanism.links, &self.assembly.pose);
        let residuals = |change: &dyn Fn(&mut LinkPoses)| {
            let mut pose = pose.clone();
            change(&mut pose);
            flat(joints.iter().map(|joint| joint.rows(links, &pose).residual))
        };
        if derivative == Derivative::LengthJacobian {
            let claimed =
                flat(joints.iter().map(|joint| joint.reshaping(pose, |seat| self.seat_rates[seat.index])));
            // The first point of a link never moves on it, so some of these are zero.
            let floor = links[joints[0].links()[0]].radius;
            return sweep(&|step| {
                relative_error(
                    &difference(step, |step| residuals(&|pose| pose.reshape(links, &self.grown(step)))),
                    &claimed,
                    floor,
                )
            });
        }
        let rows: Vec<_> = joints.iter().map(|joint| joint.rows(links, pose)).collect();
        let claimed = flat(rows.iter().map(|rows| rows.times(&self.motion)));
        // All together, the matrix that is factorised must be JᵀJ too.
        let product = (joints.len() == self.assembly.joints.len())
            .then(|| self.assembly.clone().matrix().multiply(&self.motion));
        sweep(&|step| {
            let measured =
                difference(step, |step| residuals(&|pose| pose.displace(links, step, &self.motion)));
            let assembled = product.as_ref().map_or(0.0, |product| {
                let mut normal = vec![0.0; self.motion.len()];
                for (rows, &change) in rows.iter().zip(measured.as_chunks::<2>().0) {
                    rows.add_transposed(change.into(), &mut normal);
                }
                relative_error(&normal, product, 0.0)
            });
            relative_error(&measured, &claimed, 0.0).max(assembled)
        })
    }

    fn sensitivity_errors(&self) -> SweepErrors {
        const MOST_POINTS: usize = 20;
        let (mechanism, mut assembly) = (&self.assembly.mechanism, self.assembly.clone());
        let points: Vec<usize> = (0..mechanism.drawn.len())
            .rev()
            .filter(|&point| !mechanism.is_fixed(point))
            .take(MOST_POINTS)
            .collect();
        let lengths: Vec<usize> = (0..self.growth.len()).collect();
        let claimed = flat(points.iter().map(|&point| {
            assembly
                .sensitivities(point, &lengths)
                .iter()
                .zip(&self.growth)
                .map(|(slope, growth)| slope * *growth)
                .sum()
        }));
        sweep(&|step| {
            let measured = difference(step, |step| {
                let mut resized = self.assembly.clone();
                let is_closed = resized.resize(&self.grown(step)).is_ok();
                let mut places = flat(points.iter().map(|&point| resized.point(point) - mechanism.origin));
                dense::scale(&mut places, if is_closed { 1.0 } else { f64::NAN });
                places
            });
            relative_error(&measured, &claimed, 0.0)
        })
    }
}
