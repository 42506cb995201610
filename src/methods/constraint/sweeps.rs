//! The Gauss-Seidel sweeps of PBD and XPBD.
//!
//! Constraints of one colour have no node in common, so their order changes nothing, and they go into vector lanes and threads.
//! Constraints at a pin come first, one by one, and record their pull on it.

use super::bonds::{DistanceBatch, DistanceConstraint, LANES};
use super::constraints::Constraints;
use super::elements::{HingeConstraint, TetConstraint, VolumeConstraint};
use super::particles::{PaddedPoint, Particles, point, vector};
use super::{Family, Rules};
use crate::linalg::{Slabs, colours};
use crate::math::Vec3;
use pulp::{Arch, Simd, WithSimd};

/// The particles as one task of a sweep sees them. `positions` starts at node `first`.
pub struct ParticleSlice<'a> {
    pub first: usize,
    pub positions: &'a mut [PaddedPoint],
    pub rest: &'a [PaddedPoint],
    pub starts: &'a [PaddedPoint],
    inverse_mass: &'a [PaddedPoint],
    /// Empty for elements that are at no pin.
    pulls: &'a mut [PaddedPoint],
    /// Whether this is the first sweep of its substep, in which every multiplier starts from zero.
    pub is_first: bool,
}

impl<'a> ParticleSlice<'a> {
    fn whole(particles: &'a mut Particles, is_first: bool) -> Self {
        let Particles { positions, rest, starts, inverse_mass, pulls, .. } = particles;
        Self { first: 0, positions, rest, starts, inverse_mass, pulls, is_first }
    }

    #[inline(always)]
    pub fn position(&self, node: usize) -> Vec3 {
        vector(self.positions[node - self.first])
    }

    #[inline(always)]
    pub fn displacement(&self, node: usize) -> Vec3 {
        self.position(node) - vector(self.rest[node])
    }

    /// w ‖∇C‖², for this `gradient` at `node`.
    #[inline(always)]
    pub fn response(&self, node: usize, gradient: Vec3) -> f64 {
        gradient.component_mul(&gradient).dot(&vector(self.inverse_mass[node]))
    }

    /// Moves `node` by `pull`, which is mass times distance.
    #[inline(always)]
    pub fn push(&mut self, node: usize, pull: Vec3) {
        self.positions[node - self.first] =
            point(self.position(node) + pull.component_mul(&vector(self.inverse_mass[node])));
        if let Some(sum) = self.pulls.get_mut(node).filter(|_| self.inverse_mass[node][..3].contains(&0.0)) {
            *sum = point(vector(*sum) + pull);
        }
    }
}

pub trait Projectable: Send {
    /// Fewer constraints than this are not worth another thread.
    const LEAST_PER_TASK: usize = 512;

    fn nodes(&self) -> &[u32];

    /// It must be `inline(always)`, to get the processor's vector instructions.
    fn project<S: Simd>(&mut self, simd: S, slice: &mut ParticleSlice);
}

fn project_all<T: Projectable>(elements: &mut [T], slice: ParticleSlice) {
    struct ProjectAll<'a, 'b, T>(&'a mut [T], ParticleSlice<'b>);
    impl<T: Projectable> WithSimd for ProjectAll<'_, '_, T> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(elements, mut slice) = self;
            for element in elements {
                element.project(simd, &mut slice);
            }
        }
    }
    crate::math::dispatch_narrow(Arch::new(), ProjectAll(elements, slice));
}

struct ColouredSet<T>(Vec<(Slabs, Vec<T>)>);

impl<T: Projectable> ColouredSet<T> {
    fn new(colours: Vec<Vec<T>>) -> Self {
        let span = |element: &T| {
            let nodes = || element.nodes().iter().map(|&node| node as usize);
            nodes().min().unwrap_or(0)..nodes().max().unwrap_or(0) + 1
        };
        let scheduled = colours.into_iter().map(|mut elements| {
            elements.sort_by_key(|element| span(element).start);
            // Slabs run in two phases, so under four of them would leave a thread idle.
            let least =
                if elements.len() < 4 * T::LEAST_PER_TASK { elements.len() } else { T::LEAST_PER_TASK };
            (Slabs::new(&elements.iter().map(span).collect::<Vec<_>>(), least), elements)
        });
        Self(scheduled.collect())
    }

    /// The `elements` at a pin, and the others by colour.
    fn apart(elements: impl Iterator<Item = T>, particles: &Particles) -> (Vec<T>, Vec<Vec<T>>) {
        let (pinned, free): (Vec<T>, Vec<T>) = elements
            .partition(|element| element.nodes().iter().any(|&node| particles.is_pinned(node as usize)));
        (pinned, colours(free, T::nodes))
    }

    fn sweep(
        &mut self,
        Particles { positions, rest, starts, inverse_mass, .. }: &mut Particles,
        is_first: bool,
    ) {
        for (slabs, elements) in &mut self.0 {
            slabs.update(
                elements,
                positions.as_flattened_mut(),
                &|node| 4 * node,
                &|_, elements, skipped, own| {
                    project_all(
                        elements,
                        ParticleSlice {
                            first: skipped / 4,
                            positions: own.as_chunks_mut().0,
                            rest,
                            starts,
                            inverse_mass,
                            pulls: &mut [],
                            is_first,
                        },
                    );
                    0.0
                },
            );
        }
    }
}

pub struct Sweeps {
    /// The distance constraints at pins, and those that fill no batch.
    links: Vec<DistanceConstraint>,
    batches: ColouredSet<DistanceBatch>,
    pinned_hinges: Vec<HingeConstraint>,
    hinges: ColouredSet<HingeConstraint>,
    pinned_tets: Vec<TetConstraint>,
    tets: ColouredSet<TetConstraint>,
    volumes: Vec<VolumeConstraint>,
}

impl Sweeps {
    pub fn new(constraints: &Constraints, particles: &Particles, rules: Rules, dt: f64) -> Self {
        let relaxation = if let Family::Pbd { stiffness } = rules.family { Some(stiffness) } else { None };
        let links = constraints
            .bonds
            .iter()
            .filter_map(|bond| DistanceConstraint::new(bond, particles, relaxation, dt));
        let (mut links, coloured) = ColouredSet::apart(links, particles);
        let batches = coloured.into_iter().map(|colour| {
            let (full, rest) = colour.as_chunks::<LANES>();
            links.extend_from_slice(rest);
            full.iter().map(|links| DistanceBatch::new(links, particles, rules.iterations > 1)).collect()
        });
        let batches = ColouredSet::new(batches.collect());
        let (pinned_hinges, hinges) = ColouredSet::apart(
            constraints.hinges.iter().map(|hinge| HingeConstraint::new(hinge, dt)),
            particles,
        );
        let tets = constraints.solids.iter().flat_map(|solid| {
            solid
                .elements()
                .corners()
                .map(|corners| TetConstraint::new(corners, solid.moduli(), particles, dt))
        });
        let (pinned_tets, tets) = ColouredSet::apart(tets, particles);
        Self {
            links,
            batches,
            pinned_hinges,
            hinges: ColouredSet::new(hinges),
            pinned_tets,
            tets: ColouredSet::new(tets),
            volumes: constraints
                .volumes
                .iter()
                .map(|(enclosure, stiffness)| VolumeConstraint::new(enclosure, *stiffness, dt))
                .collect(),
        }
    }

    pub fn sweep(&mut self, particles: &mut Particles, is_first: bool) {
        project_all(&mut self.links, ParticleSlice::whole(particles, is_first));
        self.batches.sweep(particles, is_first);
        project_all(&mut self.pinned_hinges, ParticleSlice::whole(particles, is_first));
        self.hinges.sweep(particles, is_first);
        project_all(&mut self.pinned_tets, ParticleSlice::whole(particles, is_first));
        self.tets.sweep(particles, is_first);
        for volume in &mut self.volumes {
            volume.project(&mut ParticleSlice::whole(particles, is_first));
        }
    }
}
