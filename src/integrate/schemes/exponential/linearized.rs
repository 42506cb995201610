//! The equations of one step, linearised about its start, and the energy that changes hands under them.
//!
//! They are M w″ = h² F, with F = f₀ + τ (f₁ − f₀) − K w − D (w′/h − v₀). Both f₀ and f₁ are at the state that the step
//! starts from, and at the times of its two ends. So their difference stands for h ∂f/∂t.

use super::polynomial::{VectorPolynomial, inverse_factorial};
use crate::integrate::{System, Transfer};
use crate::linalg::INTEGRALS;
use crate::math::dense::{self, add_scaled, dot};
use crate::model::{Forces, Jacobian, Model, State, Term, TermKind};
use std::sync::Arc;

pub struct LinearizedStep {
    pub model: Arc<Model>,
    /// Where K and D are taken.
    pub at: State,
    pub dt: f64,
    /// f₀ and f₁.
    ends: [Forces; 2],
    /// The load factors of f₁.
    last_factors: Vec<f64>,
}

/// A solution w(τ).
pub struct StepMotion {
    /// w′(0) and w′(1).
    pub rates: [Vec<f64>; 2],
    /// w(1), and its repeated integrals from 0 to 1.
    pub integrals: [Vec<f64>; 1 + INTEGRALS],
}

fn total(Forces { elastic, viscous, applied, .. }: &Forces) -> Vec<f64> {
    let mut total = elastic.clone();
    dense::update(&mut total, [viscous, applied], |elastic, [viscous, applied]| elastic + viscous + applied);
    total
}

impl LinearizedStep {
    pub fn new(system: &mut System, from: &State, to: &State) -> Self {
        let first = system.evaluated(from).1.clone();
        let mut at = State { time: to.time, ..from.clone() };
        if let Some(active_set) = system.constraint.linearized_set_at(from, to.time, system.side(to.time)) {
            at.active_set = active_set;
        }
        let last = system.evaluated(&at).1.clone();
        system.set_load_factors(&mut at);
        let last_factors = at.load_factors.clone();
        at.time = from.time;
        system.set_load_factors(&mut at);
        Self { model: system.model.clone(), at, dt: to.last_dt, ends: [first, last], last_factors }
    }

    /// In J, at the start.
    pub fn elastic_energy(&self) -> f64 {
        self.ends[0].elastic_energy
    }

    /// Whether K is symmetric, and D zero.
    pub fn is_conservative(&self) -> bool {
        self.model.all_terms().all(|term| matches!(term.info().kind, TermKind::Conservative | TermKind::Dead))
    }

    /// The part of [`Self::forces`] that the loads give.
    pub fn loads(&self) -> [Vec<f64>; 2] {
        let [first, mut growth] = self.ends.each_ref().map(|forces| forces.applied.clone());
        add_scaled(&mut growth, -1.0, &first);
        [first, growth]
    }

    /// f₀, and f₁ − f₀.
    fn forces(&self) -> [Vec<f64>; 2] {
        let [first, mut growth] = self.ends.each_ref().map(total);
        add_scaled(&mut growth, -1.0, &first);
        [first, growth]
    }

    fn add_product(&self, wanted: fn(&dyn Term) -> bool, jacobian: Jacobian, x: &[f64], out: &mut [f64]) {
        for term in self.model.all_terms().filter(|term| wanted(*term)) {
            term.add_product(self.at.kinematics(), jacobian, x, out);
        }
    }

    /// out += `scale` K x.
    pub fn add_stiffness(&self, scale: f64, x: &[f64], out: &mut [f64]) {
        self.add_product(|_| true, Jacobian { stiffness: scale, damping: 0.0 }, x, out);
    }

    /// out += `scale` D x.
    pub fn add_damping(&self, scale: f64, x: &[f64], out: &mut [f64]) {
        let jacobian = Jacobian { stiffness: 0.0, damping: scale };
        self.add_product(|term| term.info().is_dissipative(), jacobian, x, out);
    }

    /// What drives the rest of the motion, beside the `known` part k: h² F(k) − M k″ on the free DOFs.
    pub fn forcing(&self, known: &VectorPolynomial) -> VectorPolynomial {
        let (model, dt) = (&self.model, self.dt);
        let mut forcing = Vec::from(self.forces());
        forcing.resize(known.derivatives().len().max(2), vec![0.0; model.dofs()]);
        self.add_damping(1.0, &self.at.velocity, &mut forcing[0]);
        for (order, derivative) in known.derivatives().iter().enumerate().skip(1) {
            self.add_stiffness(-1.0, derivative, &mut forcing[order]);
            self.add_damping(-dt.recip(), derivative, &mut forcing[order - 1]);
            if order >= 2 {
                model.mass.add_product(-(dt * dt).recip(), derivative, &mut forcing[order - 2]);
            }
        }
        for forces in &mut forcing {
            dense::update(forces, [&model.free], |force, [free]| dt * dt * force * free);
        }
        VectorPolynomial::new(forcing)
    }

    /// The w′(0) that is left beside the `known` part. Where a pin's velocity jumps, the free DOFs keep their momentum.
    pub fn first_rate(&self, known: &VectorPolynomial) -> Vec<f64> {
        let mut rate = self.at.velocity.clone();
        dense::scale(&mut rate, self.dt);
        if let Some(own) = known.derivatives().get(1) {
            add_scaled(&mut rate, -1.0, own);
        }
        self.model.constrain(&mut rate, &|_| 0.0);
        rate
    }

    /// F along `motion`, integrated from 0 to 1 so many `times`, which may be none.
    fn integrated_forces(&self, motion: &StepMotion, times: usize) -> Vec<f64> {
        let mut forces = VectorPolynomial::new(self.forces().into()).integrated(times as i32);
        let mut velocity_change = motion.integrated_rate(times).to_vec();
        let weight = inverse_factorial(times as i32);
        dense::update(&mut velocity_change, [&self.at.velocity], |rate, [first]| {
            rate / self.dt - weight * first
        });
        self.add_stiffness(-1.0, &motion.integrals[times], &mut forces);
        self.add_damping(-1.0, &velocity_change, &mut forces);
        forces
    }

    /// What the linearisation leaves out at the end of `motion`: the true forces less F, on the free DOFs.
    pub fn remainder(&self, motion: &StepMotion) -> Vec<f64> {
        let mut end = State { load_factors: self.last_factors.clone(), ..self.at.clone() };
        self.place(motion, &mut end);
        let mut remainder = total(&self.model.forces_at(&end));
        let linearized = self.integrated_forces(motion, 0);
        dense::update(&mut remainder, [&linearized, &self.model.free], |own, [other, free]| {
            free * (own - other)
        });
        remainder
    }

    fn place(&self, motion: &StepMotion, end: &mut State) {
        dense::assign(&mut end.displacement, [&self.at.displacement, &motion.integrals[0]], |[u, w]| u + w);
        dense::assign(&mut end.velocity, [&motion.rates[1]], |[rate]| rate / self.dt);
    }

    /// Has `to` end where `motion` does, and accounts for its energy. `known` is its polynomial part.
    pub fn finish(&self, system: &mut System, known: &VectorPolynomial, motion: &StepMotion, to: &mut State) {
        self.place(motion, to);
        if !self.model.exchanges_energy() {
            return;
        }
        let (own, account) = (self.transfer(known, motion), &mut system.account);
        account.transfer.pins += own.pins;
        account.transfer.loads += own.loads;
        account.transfer.dissipated += own.dissipated;
        account.travel.resize(self.model.dofs(), 0.0);
        add_scaled(&mut account.travel, 1.0, &motion.integrals[0]);
    }

    /// The exact integrals of the powers, since no quadrature follows a step of many periods.
    fn transfer(&self, known: &VectorPolynomial, motion: &StepMotion) -> Transfer {
        let (model, dt) = (&self.model, self.dt);
        let mut transfer = Transfer::default();
        // ∫ F · w′ is the gain of kinetic energy, and the work of F − M w″/h². That is orthogonal to V, so it works on k′ alone.
        let [first, last] = motion.rates.each_ref().map(|rate| model.mass.norm_squared(rate));
        let mut by_all = 0.5 * (last - first) / (dt * dt);
        for times in 1..known.derivatives().len() {
            // By parts, ∫ F · k′ = Σ (−1)ⁿ⁺¹ k⁽ⁿ⁾(1) · (the n-fold integral of F).
            let sign = if times % 2 == 1 { 1.0 } else { -1.0 };
            let rate = known.integrated(-(times as i32));
            let mut forces = self.integrated_forces(motion, times);
            transfer.pins -= sign * model.pinned.iter().map(|&dof| forces[dof] * rate[dof]).sum::<f64>();
            let mut acceleration = motion.integrated_rate(times - 1).to_vec();
            add_scaled(&mut acceleration, -inverse_factorial(times as i32 - 1), &motion.rates[0]);
            model.mass.add_product(-(dt * dt).recip(), &acceleration, &mut forces);
            by_all += sign * dot(&forces, &rate);
        }
        let [first, last] = &self.ends;
        let is_follower = |term: &dyn Term| term.info().kind == TermKind::Follower;
        let by_loads = self.work([&first.applied, &last.applied], is_follower, motion);
        if !model.loads.is_steady_gravity() {
            transfer.loads = by_loads;
        }
        if model.is_dissipative {
            let is_elastic = |term: &dyn Term| term.info().kind == TermKind::Conservative;
            let by_elasticity = self.work([&first.elastic, &last.elastic], is_elastic, motion);
            transfer.dissipated = by_loads + by_elasticity - by_all;
        }
        transfer
    }

    /// ∫ f · w′ for the part of F that has these values at the two ends, and the stiffness of the `wanted` terms.
    fn work(&self, [first, last]: [&[f64]; 2], wanted: fn(&dyn Term) -> bool, motion: &StepMotion) -> f64 {
        let [moved, mean, ..] = &motion.integrals;
        let mut forces = last.to_vec();
        self.add_product(wanted, Jacobian { stiffness: -0.5, damping: 0.0 }, moved, &mut forces);
        dot(&forces, moved) - dot(last, mean) + dot(first, mean)
    }
}

impl StepMotion {
    /// w′, integrated from 0 to 1 so many `times`.
    fn integrated_rate(&self, times: usize) -> &[f64] {
        if times == 0 { &self.rates[1] } else { &self.integrals[times - 1] }
    }
}
