//! Forward and back substitution over the supernodes, with subtrees in parallel.

use super::SymbolicFactor;
use super::panel::FactorScalar;
use super::tree::{Subtree, Supernode, Tree};
use crate::math::{dense, parallel, triple};

/// Fewer nodes than this are not worth handing to another thread.
const NODES_PER_TASK: usize = 1024;

/// A factor, as dense work within each supernode.
pub trait Panels<T>: Sync {
    /// See [`super::panel::FactorPanel::eliminate`].
    fn eliminate(&self, supernode: usize, front: &mut [T]);

    /// See [`super::panel::FactorPanel::substitute`].
    fn substitute(&self, supernode: usize, front: &mut [T]);
}

/// A factor as it was computed.
impl<T: FactorScalar> Panels<T> for (&Tree, &[T]) {
    fn eliminate(&self, supernode: usize, front: &mut [T]) {
        self.0.panel(supernode, self.1).eliminate(front);
    }

    fn substitute(&self, supernode: usize, front: &mut [T]) {
        self.0.panel(supernode, self.1).substitute(front);
    }
}

impl SymbolicFactor {
    /// Overwrites `x` with S (L Lᵀ)⁻¹ S x, where S has these `scales` on its diagonal.
    pub(super) fn solve<T: FactorScalar>(
        &self,
        factor: &dyn Panels<T>,
        scales: &[f64],
        fronts: &mut [T],
        x: &mut [f64],
    ) {
        // Loads of unit size stay within the range of `f32`.
        let magnitude = dense::max_of([x, scales], |[x, scale]| (x * scale).abs());
        if !magnitude.is_normal() {
            return dense::update(x, [scales], |x, [scale]| x * scale);
        }
        let (x, scales, unit) = (x.as_chunks_mut::<3>().0, scales.as_chunks::<3>().0, magnitude.recip());
        let load = |place: usize| {
            let node = self.nodes[place] as usize;
            triple(|i| x[node][i] * scales[node][i] * unit)
        };
        self.tree.forward(&self.tree.task, factor, &load, fronts);
        self.tree.backward(&self.tree.task, factor, fronts);
        parallel::for_each_run(x, NODES_PER_TASK, &|first, run| {
            for ((x, scales), home) in run.iter_mut().zip(&scales[first..]).zip(&self.homes[first..]) {
                *x =
                    home.map_or([0.0; 3], |home| triple(|i| fronts[home + i].into() * scales[i] * magnitude));
            }
        });
    }
}

impl Tree {
    fn forward<T: FactorScalar>(
        &self,
        task: &Subtree,
        factor: &dyn Panels<T>,
        rhs: &(impl Fn(usize) -> [f64; 3] + Sync),
        fronts: &mut [T],
    ) {
        task.on_halves(fronts, |half, fronts| self.forward(half, factor, rhs, fronts));
        for (index, supernode) in task.top.clone().zip(&self.supernodes[task.top.clone()]) {
            let (earlier, front) = task.split_at_front(supernode, fronts);
            front.fill(T::default());
            let blocks = front.as_chunks_mut::<3>().0;
            for (block, place) in blocks.iter_mut().zip(supernode.nodes.clone()) {
                *block = rhs(place).map(T::narrow);
            }
            for (child, places) in self.children(supernode) {
                let updates = earlier[child.front - task.first_front + child.columns()..].as_chunks::<3>().0;
                for (&place, update) in places.iter().zip(updates) {
                    let block = &mut blocks[place as usize];
                    *block = triple(|i| block[i] + update[i]);
                }
            }
            factor.eliminate(index, front);
        }
    }

    fn backward<T: FactorScalar>(&self, task: &Subtree, factor: &dyn Panels<T>, fronts: &mut [T]) {
        for (index, supernode) in task.top.clone().zip(&self.supernodes[task.top.clone()]).rev() {
            let (earlier, front) = task.split_at_front(supernode, fronts);
            front[supernode.rows..].fill(T::default());
            factor.substitute(index, front);
            let blocks = front.as_chunks::<3>().0;
            for (child, places) in self.children(supernode) {
                let known =
                    earlier[child.front - task.first_front + child.columns()..].as_chunks_mut::<3>().0;
                for (&place, block) in places.iter().zip(known) {
                    *block = blocks[place as usize];
                }
            }
        }
        task.on_halves(fronts, |half, fronts| self.backward(half, factor, fronts));
    }
}

impl Subtree {
    fn on_halves<T: Send>(&self, fronts: &mut [T], work: impl Fn(&Subtree, &mut [T]) + Sync) {
        if let Some([low, high]) = self.halves.as_deref() {
            let (before, after) = fronts.split_at_mut(high.first_front - self.first_front);
            parallel::join(|| work(low, before), || work(high, after));
        }
    }

    /// This task's fronts before that of `supernode`, and that front.
    fn split_at_front<'a, T>(
        &self,
        supernode: &Supernode,
        fronts: &'a mut [T],
    ) -> (&'a mut [T], &'a mut [T]) {
        fronts[..supernode.front_end() - self.first_front].split_at_mut(supernode.front - self.first_front)
    }
}
