//! Forces and Jacobians against central differences.

mod gradients;
mod mean_forces;
mod states;

pub use gradients::check_gradients;
pub use states::strained;

use crate::contact::sample_contacts;
use crate::linalg::BlockMatrix;
use crate::math::{Random, dense, parallel};
use crate::model::{Jacobian, Model, State, Structure, Term};
use states::NamedState;

/// A derivative passes if, in every state, some perturbation agrees with it to this relative error.
pub const TOLERANCE: f64 = 1e-6;

/// The steps of the differences, as fractions of each node's clearance. Truncation spoils the large ones and round-off the small ones.
pub const PERTURBATIONS: [f64; 9] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9];

/// The relative error at each of [`PERTURBATIONS`].
pub type SweepErrors = [f64; PERTURBATIONS.len()];

const DIRECTIONS: usize = 3;

/// Where a force is zero, as at rest, its error is measured against the force of a strain this small.
const LEAST_STRAIN: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Derivative {
    /// −∂U/∂u of an energy, or −∂R/∂v of a dissipation potential.
    Force,
    PositionJacobian,
    VelocityJacobian,
    /// ∂c/∂x and ∂c/∂l: the residuals of a linkage's joints, by its unknowns and by its lengths.
    ConstraintJacobian,
    LengthJacobian,
    /// ∂P/∂l: a linkage's points by its lengths, with the joints closed.
    Sensitivity,
    /// A fit's loss by its parameters, from the adjoint; and its probes' paths, from forward sensitivities.
    Gradient,
    PathJacobian,
}

impl Derivative {
    /// The derivatives that a term has.
    pub const ALL: [Self; 3] = [Self::Force, Self::PositionJacobian, Self::VelocityJacobian];

    pub fn name(self) -> &'static str {
        match self {
            Self::Force => "force",
            Self::PositionJacobian => "position-jacobian",
            Self::VelocityJacobian => "velocity-jacobian",
            Self::ConstraintJacobian => "constraint-jacobian",
            Self::LengthJacobian => "length-jacobian",
            Self::Sensitivity => "sensitivity",
            Self::Gradient => "gradient",
            Self::PathJacobian => "path-jacobian",
        }
    }
}

/// One derivative of one term, in the state where it agrees worst.
pub struct Finding {
    pub name: String,
    pub derivative: Derivative,
    pub state: &'static str,
    pub errors: SweepErrors,
    /// For a stiffness that is approximate by design: its error where there is no stress, and it must be exact.
    pub unstressed_error: Option<f64>,
}

impl Finding {
    pub fn error(&self) -> f64 {
        self.errors.into_iter().fold(f64::INFINITY, f64::min)
    }

    pub fn passed(&self) -> bool {
        self.unstressed_error.unwrap_or(self.error()) <= TOLERANCE
    }
}

/// Checks each term alone, then all of them assembled. A `saved` state stands in for the seeded ones.
/// `on_progress` hears the work done and the total.
pub fn check(model: &Model, saved: Option<State>, on_progress: &dyn Fn(u64, u64)) -> Vec<Finding> {
    let stand_ins: Vec<_> = model.all_terms().map(Term::stand_in).collect();
    let terms: Vec<&dyn Term> = model
        .all_terms()
        .zip(&stand_ins)
        .map(|(term, stand_in)| stand_in.as_deref().unwrap_or(term))
        .collect();
    let subjects: Vec<(&str, &[&dyn Term])> = terms
        .iter()
        .map(|term| (term.info().name, std::slice::from_ref(term)))
        .chain([("assembled", &terms[..])])
        .collect();
    let mut random = Random::new(0);
    let mut states =
        saved.map_or_else(|| states::seeded(model, &mut random), |state| states::saved(model, state));
    // Contact is checked on sampled pairs, since a state's own may be few, or at the very edge of d̂.
    let mut stencils = Vec::new();
    for (_, state) in &mut states {
        sample_contacts(model, state, &mut random);
        if let Some(constraint) = model.constraint_with_forces() {
            stencils.extend(constraint.stencils(&state.active_set));
        }
    }
    let directions = [(); DIRECTIONS].map(|()| states::noise(model, &mut random, 1.0));
    let mut matrix = BlockMatrix::new(model.graph_with(&stencils));
    let mut findings = Vec::new();
    for &(name, terms) in &subjects {
        for derivative in Derivative::ALL {
            let mut worst_of = |states: &[NamedState]| {
                let allowed = states
                    .iter()
                    .filter(|(state, at)| *state != states::INVERTED || evaluate(terms, at).0.is_finite());
                let in_each_state = allowed.map(|(state, at)| {
                    let errors =
                        TermsAtState { terms, at, directions: &directions }.errors(derivative, &mut matrix);
                    Finding { name: name.to_owned(), derivative, state, errors, unstressed_error: None }
                });
                in_each_state
                    .max_by(|a, b| a.error().total_cmp(&b.error()))
                    .expect("some state is always allowed")
            };
            let mut finding = worst_of(&states);
            if derivative == Derivative::PositionJacobian
                && terms.iter().any(|term| term.info().is_approximate)
            {
                finding.unstressed_error = Some(worst_of(&states::unstressed(model, &mut random)).error());
            }
            findings.push(finding);
            on_progress(findings.len() as u64, (subjects.len() * Derivative::ALL.len()) as u64);
        }
    }
    findings
}

/// Some terms, in one state.
struct TermsAtState<'a> {
    terms: &'a [&'a dyn Term],
    at: &'a State,
    directions: &'a [Vec<f64>],
}

impl TermsAtState<'_> {
    fn errors(&self, derivative: Derivative, matrix: &mut BlockMatrix) -> SweepErrors {
        match derivative {
            Derivative::Force => self.force_errors(),
            Derivative::PositionJacobian => self.jacobian_errors(Jacobian::STIFFNESS, matrix),
            Derivative::VelocityJacobian => self.jacobian_errors(Jacobian::DAMPING, matrix),
            _ => unreachable!("only a linkage or a fit has the others"),
        }
    }

    fn perturbed(&self, along: Jacobian, direction: &[f64], step: f64) -> State {
        let mut state = self.at.clone();
        dense::add_scaled(&mut state.displacement, step * along.stiffness, direction);
        dense::add_scaled(&mut state.velocity, step * along.damping, direction);
        state
    }

    /// The rise of the potentials of `terms`, from `step` behind the state to `step` ahead of it.
    fn rise(&self, terms: &[&dyn Term], along: Jacobian, direction: &[f64], step: f64) -> f64 {
        let [behind, ahead] = [-step, step].map(|step| self.perturbed(along, direction, step));
        let rise = |term: &[&dyn Term]| {
            // A dissipation is differenced in velocity, so no work is done against it.
            evaluate(term, &ahead).0 - evaluate(term, &behind).0
                + term[0].work_against(behind.kinematics(), ahead.kinematics())
        };
        terms.chunks(1).map(rise).sum()
    }

    fn product(&self, terms: &[&dyn Term], jacobian: Jacobian, direction: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; direction.len()];
        for term in terms {
            term.add_product(self.at.kinematics(), jacobian, direction, &mut product);
        }
        product
    }

    /// Energies are differenced in position and dissipations in velocity, and the worst counts, of these and of the forces over a step.
    fn force_errors(&self) -> SweepErrors {
        let [energies, dissipations] =
            [(false, Jacobian::STIFFNESS), (true, Jacobian::DAMPING)].map(|(dissipative, along)| {
                let terms: Vec<&dyn Term> = self
                    .terms
                    .iter()
                    .copied()
                    .filter(|term| term.info().is_dissipative() == dissipative)
                    .collect();
                let forces = evaluate(&terms, self.at).1;
                let slopes: Vec<f64> =
                    self.directions.iter().map(|direction| -dense::dot(&forces, direction)).collect();
                // The slope along a random direction is about the norm of the products that it sums.
                let typical = |forces: &[f64]| {
                    dense::sum_of([forces, &self.directions[0]], |[force, direction]| {
                        (force * direction).powi(2)
                    })
                    .sqrt()
                };
                let floor = typical(&forces)
                    .max(LEAST_STRAIN * typical(&self.product(&terms, along, &self.directions[0])));
                sweep(&|step| {
                    let differences: Vec<f64> = self
                        .directions
                        .iter()
                        .map(|direction| self.rise(&terms, along, direction, step) / (2.0 * step))
                        .collect();
                    relative_error(&differences, &slopes, floor)
                })
            });
        let of_means = self.mean_force_error();
        std::array::from_fn(|index| energies[index].max(dissipations[index]).max(of_means))
    }

    /// The central difference of −f. It is taken term by term, or the round-off of a stiff force would drown the change of a weak one.
    fn force_difference(&self, along: Jacobian, direction: &[f64], step: f64) -> Vec<f64> {
        let mut difference = vec![0.0; direction.len()];
        for term in self.terms.chunks(1) {
            let [ahead, behind] =
                [step, -step].map(|step| evaluate(term, &self.perturbed(along, direction, step)).1);
            dense::update(&mut difference, [&ahead, &behind], |sum, [ahead, behind]| {
                sum + (behind - ahead) / (2.0 * step)
            });
        }
        difference
    }

    /// Checks the matrix-free products and the assembled matrix, and the worst of them counts.
    fn jacobian_errors(&self, jacobian: Jacobian, matrix: &mut BlockMatrix) -> SweepErrors {
        matrix.clear();
        for term in self.terms {
            term.add_matrix(self.at.kinematics(), jacobian, Structure::Exact, matrix);
        }
        let products: Vec<f64> = self
            .directions
            .iter()
            .flat_map(|direction| self.product(self.terms, jacobian, direction))
            .collect();
        let assembled: Vec<f64> =
            self.directions.iter().flat_map(|direction| matrix.multiply(direction)).collect();
        let transposed = self.transposed_error(jacobian, matrix);
        sweep(&|step| {
            let differences: Vec<f64> = self
                .directions
                .iter()
                .flat_map(|direction| self.force_difference(jacobian, direction, step))
                .collect();
            relative_error(&differences, &products, 0.0)
                .max(relative_error(&differences, &assembled, 0.0))
                .max(transposed)
        })
    }

    /// The error of the transposed product, which adjoints use, against the assembled `matrix`. No adjoint passes through contact.
    fn transposed_error(&self, jacobian: Jacobian, matrix: &BlockMatrix) -> f64 {
        if self.terms.iter().any(|term| term.info().is_constraint) {
            return 0.0;
        }
        let (at, direction) = (self.at.kinematics(), &self.directions[0]);
        let [mut product, mut assembled] = [(); 2].map(|()| vec![0.0; direction.len()]);
        for term in self.terms {
            term.add_transposed_product(at, jacobian, direction, &mut product);
        }
        matrix.multiply_transposed(direction, &mut assembled);
        relative_error(&assembled, &product, 0.0)
    }
}

/// The summed potentials and forces of `terms`.
fn evaluate(terms: &[&dyn Term], state: &State) -> (f64, Vec<f64>) {
    let mut forces = vec![0.0; state.velocity.len()];
    (terms.iter().map(|term| term.add_forces(state.kinematics(), &mut forces)).sum(), forces)
}

/// `error_at` each of [`PERTURBATIONS`].
pub fn sweep(error_at: &(dyn Fn(f64) -> f64 + Sync)) -> SweepErrors {
    let errors = parallel::map(PERTURBATIONS, error_at);
    std::array::from_fn(|index| errors[index])
}

/// ‖measured − claimed‖ over the larger of their norms and `floor`. It is zero where both are exactly zero, and infinite where either is not finite.
pub fn relative_error(measured: &[f64], claimed: &[f64], floor: f64) -> f64 {
    let difference =
        dense::sum_of([measured, claimed], |[measured, claimed]| (measured - claimed).powi(2)).sqrt();
    match difference {
        0.0 => 0.0,
        _ if difference.is_finite() => {
            difference / dense::norm(measured).max(dense::norm(claimed)).max(floor)
        }
        _ => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests;
