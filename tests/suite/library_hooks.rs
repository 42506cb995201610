//! What the library gives a program that drives it: solvers and modules of its own, forces, losses and interrupts.

use crate::harness::*;
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use stiffstep::{
    ErrorKind, Experiment, Integrator, Interrupt, Options, Registry, SolveFailure, SparseMatrix,
    SparseSolver, State, System,
};

fn experiment(text: &str, settings: &[(&str, &str)]) -> Experiment {
    let mut experiment = Experiment::from_toml("case", text, "").unwrap();
    for (key, value) in settings {
        experiment.set(key, value).unwrap();
    }
    experiment
}

fn writing_to(sandbox: &Sandbox) -> Options {
    let mut options = Options::default();
    options.out = Some(sandbox.path("out"));
    options
}

#[derive(Default)]
struct Jacobi(Vec<f64>);

impl SparseSolver for Jacobi {
    fn prepare(&mut self, matrix: SparseMatrix) -> Result<(), SolveFailure> {
        let diagonal = |row| matrix.row(row).find(|&(column, _)| column == row).unwrap().1;
        self.0 = (0..matrix.size()).map(diagonal).collect();
        Ok(())
    }

    fn solve(&mut self, x: &mut [f64]) {
        x.iter_mut().zip(&self.0).for_each(|(x, diagonal)| *x /= diagonal);
    }
}

/// Backward Euler, until this time.
struct Fragile(f64);

impl Integrator for Fragile {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        if to.time > self.0 {
            Interrupt::abandon("it broke");
        }
        to.displacement.iter_mut().zip(&from.velocity).for_each(|(u, v)| *u += dt * v);
        system.solve_stage(from, to, dt * dt, dt)
    }

    fn is_implicit(&self) -> bool {
        true
    }
}

#[test]
fn a_rough_solver_of_ones_own_gives_the_converged_step() {
    let mut registry = Registry::default();
    registry.add_linear_solver("Diagonal", Jacobi::default);
    let [own, builtin] = ["diagonal", "auto"].map(|name| {
        let settings = [("solver.linear", name), ("solver.tolerance", "1e-10")];
        let mut simulation = experiment(BEAM, &settings).simulation(&registry).unwrap();
        simulation.take_steps(3, None).unwrap();
        simulation.displacement()
    });
    assert!(relative_difference(&own, &builtin) < 1e-8);
}

#[test]
fn a_module_needs_a_loader_and_is_copied_into_the_results() {
    let sandbox = Sandbox::new();
    sandbox.write("methods.py", "diagonal");
    sandbox.run(&format!("module = 'methods.py'\n{BEAM}"), &[]).fails(2, &["line 1", "module", "pip"]);

    let mut registry = Registry::default();
    registry.set_module_loader(|_, text, registry| {
        registry.add_linear_solver(text, Jacobi::default);
        Ok(())
    });
    let mut experiment = experiment(BEAM, &[("module", "own.py"), ("solver.linear", "diagonal")]);
    experiment.supply_file("own.py", b"diagonal".into());
    let stored = Experiment::from_bytes(&experiment.to_bytes()).unwrap();
    stored.run(&registry, &writing_to(&sandbox)).unwrap();
    assert_eq!(sandbox.read("out/own.py"), "diagonal");
    assert!(Experiment::from_bytes(&experiment.to_bytes()[..200]).is_err());
}

#[test]
fn an_external_force_moves_a_spring_as_the_closed_form_has_it() {
    let time = [("time", "{ integrator = 'radau5', dt = 0.01 }"), ("solver.tolerance", "1e-10")];
    let mut spring = experiment(SPRING, &time).simulation(&Registry::default()).unwrap();
    spring.set_external_force(&[0.0, 0.0, 0.0, 2.0, 0.0, 0.0]).unwrap();
    spring.take_steps(20, Some(0.005)).unwrap();
    spring.set_external_force(&[0.0; 6]).unwrap();
    spring.take_steps(20, None).unwrap();
    // A pulse of F/k = 0.01 m for 0.1 s, at ω = 10 rad/s.
    assert_near(spring.time(), 0.3, 1e-12);
    assert_near(spring.displacement()[3], 0.01 * (2f64.cos() - 3f64.cos()), 1e-7);
    assert_near(spring.energies().work, 2.0 * 0.01 * (1.0 - 1f64.cos()), 1e-7);
}

#[test]
fn an_interrupt_ends_a_run_that_would_not_end() {
    let (sandbox, polls) = (Sandbox::new(), Arc::new(AtomicUsize::new(0)));
    let (mut options, counter) = (writing_to(&sandbox), polls.clone());
    let poll =
        move || if counter.fetch_add(1, Ordering::Relaxed) == 1 { Err("enough".into()) } else { Ok(()) };
    options.interrupt = Some(Interrupt::new(poll));
    let error =
        experiment(BEAM, &[("time.steps", "1000000000")]).run(&Registry::default(), &options).unwrap_err();
    assert_eq!(
        (error.kind(), error.source().unwrap().to_string()),
        (ErrorKind::Interrupted, "enough".into())
    );
    assert_eq!(polls.load(Ordering::Relaxed), 2);
}

#[test]
fn an_integrator_that_abandons_its_work_leaves_the_last_state() {
    let mut registry = Registry::default();
    registry.add_integrator("fragile", "", || Fragile(0.035));
    let mut simulation = experiment(BEAM, &[("time.integrator", "fragile")]).simulation(&registry).unwrap();
    let error = simulation.take_steps(10, None).unwrap_err();
    assert_eq!((error.source().unwrap().to_string(), simulation.steps()), ("it broke".into(), 3));
    assert_near(simulation.take_steps(1, Some(0.004)).unwrap().time, 0.034, 1e-12);
}

#[test]
fn the_loss_of_a_fit_by_an_added_scheme_is_that_by_its_twin() {
    let mut registry = Registry::default();
    registry.add_integrator("twin", "", || Fragile(f64::INFINITY));
    let study = "{ kind = 'fit', parameters = ['solid.beam.young'], target = 'path.csv' }";
    let [own, builtin] = ["twin", "backward-euler"].map(|name| {
        let mut fit = experiment(BEAM, &[("time.integrator", name), ("study", study)]);
        fit.supply_file("path.csv", b"time,tip.uy\n0.05,-0.01\n0.1,-0.02\n".into());
        let mut loss = fit.loss(&registry, &Options::default()).unwrap();
        let [behind, ahead] = [0.299, 0.301].map(|x| loss.value_and_gradient(&[x]).unwrap().0);
        let (value, gradient) = loss.value_and_gradient(&[0.3]).unwrap();
        assert_near(gradient[0], (ahead - behind) / 0.002, 1e-4);
        [value, gradient[0]]
    });
    assert!(relative_difference(&own, &builtin) < 1e-9);
}
