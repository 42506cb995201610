//! The Gauss-Seidel sweeps of PBD and XPBD.
//!
//! Elements of one colour share no node, so their order changes nothing, and they go into vector lanes and threads.
//! Those at a pin come first, one by one, and record what they pull with.

use super::bonds::{Batch, LANES, Link};
use super::elements::{Fold, Tet, Volume};
use super::{Family, Rules};
use crate::constraint::{Constraints, Particles, Point, point, vector};
use crate::math::Vec3;
use crate::sparse::{Slabs, colours};
use pulp::{Arch, Simd, WithSimd};

/// The particles from `first` on, as far as some elements may move them.
pub struct Run<'a> {
    pub first: usize,
    pub places: &'a mut [Point],
    pub rest: &'a [Point],
    pub starts: &'a [Point],
    mobility: &'a [Point],
    /// Empty for elements that are at no pin.
    pulls: &'a mut [Point],
    /// Whether this is the first sweep of its substep, in which every multiplier starts from zero.
    pub is_first: bool,
}

impl<'a> Run<'a> {
    fn whole(particles: &'a mut Particles, is_first: bool) -> Self {
        let Particles { places, rest, starts, mobility, pulls, .. } = particles;
        Self { first: 0, places, rest, starts, mobility, pulls, is_first }
    }

    #[inline(always)]
    pub fn place(&self, node: usize) -> Vec3 {
        vector(self.places[node - self.first])
    }

    #[inline(always)]
    pub fn displacement(&self, node: usize) -> Vec3 {
        self.place(node) - vector(self.rest[node])
    }

    /// w ‖∇C‖², for this `gradient` at `node`.
    #[inline(always)]
    pub fn response(&self, node: usize, gradient: Vec3) -> f64 {
        gradient.component_mul(&gradient).dot(&vector(self.mobility[node]))
    }

    /// Moves `node` by `pull`, which is mass times distance.
    #[inline(always)]
    pub fn push(&mut self, node: usize, pull: Vec3) {
        self.places[node - self.first] =
            point(self.place(node) + pull.component_mul(&vector(self.mobility[node])));
        if let Some(sum) = self.pulls.get_mut(node).filter(|_| self.mobility[node][..3].contains(&0.0)) {
            *sum = point(vector(*sum) + pull);
        }
    }
}

pub trait Element: Send {
    /// Fewer of them than this are not worth another thread.
    const LEAST_PER_TASK: usize = 512;

    fn nodes(&self) -> &[u32];

    /// It must be `inline(always)`, to get the processor's vector instructions.
    fn project<S: Simd>(&mut self, simd: S, run: &mut Run);
}

fn project_all<T: Element>(elements: &mut [T], run: Run) {
    struct Kernel<'a, 'b, T>(&'a mut [T], Run<'b>);
    impl<T: Element> WithSimd for Kernel<'_, '_, T> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(elements, mut run) = self;
            for element in elements {
                element.project(simd, &mut run);
            }
        }
    }
    crate::math::dispatch_narrow(Arch::new(), Kernel(elements, run));
}

struct Colours<T>(Vec<(Slabs, Vec<T>)>);

impl<T: Element> Colours<T> {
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

    /// With those of `elements` that are at a pin set apart.
    fn apart(elements: impl Iterator<Item = T>, particles: &Particles) -> (Vec<T>, Vec<Vec<T>>) {
        let (pinned, free): (Vec<T>, Vec<T>) = elements
            .partition(|element| element.nodes().iter().any(|&node| particles.is_pinned(node as usize)));
        (pinned, colours(free, T::nodes))
    }

    fn sweep(&mut self, Particles { places, rest, starts, mobility, .. }: &mut Particles, is_first: bool) {
        for (slabs, elements) in &mut self.0 {
            slabs.update(
                elements,
                places.as_flattened_mut(),
                &|node| 4 * node,
                &|_, elements, skipped, own| {
                    project_all(
                        elements,
                        Run {
                            first: skipped / 4,
                            places: own.as_chunks_mut().0,
                            rest,
                            starts,
                            mobility,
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
    /// Those at pins, and those that fill no batch.
    links: Vec<Link>,
    batches: Colours<Batch>,
    folds: (Vec<Fold>, Colours<Fold>),
    tets: (Vec<Tet>, Colours<Tet>),
    volumes: Vec<Volume>,
}

impl Sweeps {
    pub fn new(constraints: &Constraints, particles: &Particles, rules: Rules, dt: f64) -> Self {
        let share = if let Family::Pbd { stiffness } = rules.family { Some(stiffness) } else { None };
        let links = constraints.bonds.iter().filter_map(|bond| Link::new(bond, particles, share, dt));
        let (mut links, coloured) = Colours::apart(links, particles);
        let batches = coloured.into_iter().map(|colour| {
            let (full, rest) = colour.as_chunks::<LANES>();
            links.extend_from_slice(rest);
            full.iter().map(|links| Batch::new(links, particles, rules.iterations > 1)).collect()
        });
        let batches = Colours::new(batches.collect());
        let folds = Colours::apart(constraints.hinges.iter().map(|hinge| Fold::new(hinge, dt)), particles);
        let tets = constraints.tets.iter().flat_map(|tets| {
            tets.corners.iter().map(|&corners| Tet::new(corners, tets.moduli, particles, dt))
        });
        let tets = Colours::apart(tets, particles);
        Self {
            links,
            batches,
            folds: (folds.0, Colours::new(folds.1)),
            tets: (tets.0, Colours::new(tets.1)),
            volumes: constraints
                .volumes
                .iter()
                .map(|(enclosure, stiffness)| Volume::new(enclosure, *stiffness, dt))
                .collect(),
        }
    }

    pub fn sweep(&mut self, particles: &mut Particles, is_first: bool) {
        project_all(&mut self.links, Run::whole(particles, is_first));
        self.batches.sweep(particles, is_first);
        project_all(&mut self.folds.0, Run::whole(particles, is_first));
        self.folds.1.sweep(particles, is_first);
        project_all(&mut self.tets.0, Run::whole(particles, is_first));
        self.tets.1.sweep(particles, is_first);
        self.volumes.iter_mut().for_each(|volume| volume.project(&mut Run::whole(particles, is_first)));
    }
}
