//! How fast each element's error falls as its mesh is refined, on smooth problems with closed forms.

use crate::harness::*;
use nalgebra::{Matrix3, Vector3};
use std::f64::consts::{FRAC_PI_2, PI};
use std::fmt::Write;
use std::ops::Range;

const YOUNG: f64 = 2e11;
const DENSITY: f64 = 8000.0;
/// So small that the cavity, which the pressure follows, keeps its size.
const PRESSURE: f64 = 1e4;
const AXES: [&str; 3] = ["x", "y", "z"];
const MASSES: [&str; 2] = ["consistent", "lumped"];
const BLOCK: [f64; 3] = [1.0, 0.8, 0.6];

fn block(cells: usize) -> String {
    format!("box = {{ size = {BLOCK:?}, cells = {:?} }}", [cells; 3])
}

fn shear_wave_speed(poisson: f64) -> f64 {
    (YOUNG / (2.0 + 2.0 * poisson) / DENSITY).sqrt()
}

fn solid(shape: &str, element: &str, poisson: f64) -> String {
    format!(
        "[solid.body]\n{shape}\nelement = '{element}'\nyoung = {YOUNG:e}\npoisson = {poisson}\ndensity = {DENSITY}\n"
    )
}

/// A pin that holds the plane at `place` on an axis along that axis.
fn roller(name: &str, axis: usize, place: f64) -> String {
    let (mut min, mut max) = ([-9.0; 3], [9.0; 3]);
    (min[axis], max[axis]) = (place - 1e-6, place + 1e-6);
    format!("[pin.{name}_{0}]\nbox = {{ min = {min:?}, max = {max:?} }}\naxes = '{0}'\n", AXES[axis])
}

/// An eighth of a hollow sphere with radii 1 and 2, as a second-order Gmsh file with `layers` elements through its
/// wall. It is a cube of Kuhn cells less one corner, with each point p moved along its ray to the radius ‖p‖∞.
fn hollow_sphere(layers: usize) -> String {
    const GMSH_NODES: [[usize; 2]; 10] =
        [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [1, 2], [2, 0], [0, 3], [2, 3], [1, 3]];
    const AXIS_ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    // The points of a cubic grid that lie outside its inner corner, each with its number in the whole grid.
    let grid = |side: usize, inner: usize| {
        (0..side.pow(3))
            .map(move |number| {
                (number, Vector3::new(number / side / side, number / side % side, number % side))
            })
            .filter(move |(_, point)| point.max() >= inner)
    };
    let side = 4 * layers + 1;
    let mut nodes = Vec::new();
    for (number, point) in grid(side, 2 * layers) {
        let point = point.map(|index| index as f64 / (2 * layers) as f64);
        let point = point.normalize() * point.max();
        nodes.push(format!("{} {} {} {}\n", number + 1, point.x, point.y, point.z));
    }
    let mut elements = Vec::new();
    for (_, cell) in grid(2 * layers, layers) {
        for order in AXIS_ORDERS {
            let mut corners = [cell; 4];
            for (step, axis) in order.into_iter().enumerate() {
                corners[step + 1] = corners[step];
                corners[step + 1][axis] += 1;
            }
            let numbers = GMSH_NODES.map(|[a, b]| {
                let point = corners[a] + corners[b];
                ((point.x * side + point.y) * side + point.z + 1).to_string()
            });
            elements.push(format!("{} 11 0 {}\n", elements.len() + 1, numbers.join(" ")));
        }
    }
    format!(
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n{}$EndNodes\n$Elements\n{}\n{}$EndElements\n",
        nodes.len(),
        nodes.concat(),
        elements.len(),
        elements.concat()
    )
}

/// Points spread evenly through the unit cube, by an additive recurrence.
fn samples() -> impl Iterator<Item = Vector3<f64>> {
    (1..=200)
        .map(|index| Vector3::new(2.0, 3.0, 5.0).map(|prime: f64| (f64::from(index) * prime.sqrt()).fract()))
}

/// A closed form at one point.
struct Exact {
    point: Vector3<f64>,
    displacement: Vector3<f64>,
    stress: Matrix3<f64>,
}

/// Root-mean-square errors: of the displacement, over its size; of the two parts of the stress, over that of the whole.
#[derive(Debug)]
struct FieldErrors {
    displacement: f64,
    deviator: f64,
    pressure: f64,
}

/// Solves `tables` for their equilibrium, with a probe at each point of `exact`.
fn field_errors(sandbox: &Sandbox, tables: &str, exact: &[Exact]) -> FieldErrors {
    let mut experiment = format!("gravity = [0, 0, 0]\n{tables}[study]\nkind = 'static'\n");
    for (probe, exact) in exact.iter().enumerate() {
        writeln!(experiment, "[probe.p{probe}]\nat = {:?}", exact.point.as_slice()).unwrap();
    }
    sandbox.run(&experiment, &["solid.body.material=linear"]).succeeds();
    let history = sandbox.table("history.csv");

    let (mut displacement, mut deviator, mut pressure) = (0.0, 0.0, 0.0);
    for (probe, exact) in exact.iter().enumerate() {
        let read = |column: String| history.last(&format!("p{probe}.{column}"));
        displacement +=
            (Vector3::from_fn(|i, _| read(format!("u{}", AXES[i]))) - exact.displacement).norm_squared();
        let error =
            Matrix3::from_fn(|i, j| read(format!("s{}{}", AXES[i.min(j)], AXES[i.max(j)]))) - exact.stress;
        let spherical = Matrix3::identity() * error.trace() / 3.0;
        deviator += (error - spherical).norm_squared();
        pressure += spherical.norm_squared();
    }
    let whole_displacement: f64 = exact.iter().map(|exact| exact.displacement.norm_squared()).sum();
    let whole_stress: f64 = exact.iter().map(|exact| exact.stress.norm_squared()).sum();
    FieldErrors {
        displacement: (displacement / whole_displacement).sqrt(),
        deviator: (deviator / whole_stress).sqrt(),
        pressure: (pressure / whole_stress).sqrt(),
    }
}

/// Against Lamé's solution for the hollow sphere under inner pressure, in which the mean stress is uniform.
fn sphere_errors(element: &str, poisson: f64, layers: usize) -> FieldErrors {
    let lame = |sample: Vector3<f64>| {
        let (radius, height, turn) = (1.0 + 0.95 * sample.x, sample.y, sample.z * FRAC_PI_2);
        let ring = (1.0 - height * height).sqrt();
        let radial = Vector3::new(ring * turn.cos(), ring * turn.sin(), height);
        let mean = PRESSURE / 7.0;
        let shear = mean * (2.0 / radius).powi(3) / 2.0;
        Exact {
            point: radius * radial,
            displacement: ((1.0 - 2.0 * poisson) * mean + (1.0 + poisson) * shear) / YOUNG * radius * radial,
            stress: (mean + shear) * Matrix3::identity() - 3.0 * shear * radial * radial.transpose(),
        }
    };
    let mut tables = solid("mesh = 'sphere.msh'", element, poisson);
    tables += &format!(
        "[load.inside]\nsphere = {{ center = [0, 0, 0], radius = 1.000001 }}\npressure = {PRESSURE}\n"
    );
    tables.extend((0..3).map(|axis| roller("mirror", axis, 0.0)));
    let exact: Vec<Exact> = samples().map(lame).collect();
    field_errors(Sandbox::new().write("sphere.msh", hollow_sphere(layers)), &tables, &exact)
}

/// Against Saint-Venant's solution for pure bending, in which the mean stress varies: one end of a block is turned.
fn bending_errors(element: &str, poisson: f64, cells: usize) -> FieldErrors {
    const CURVATURE: f64 = 1e-7;
    let bent = |sample: Vector3<f64>| {
        let point = sample.component_mul(&Vector3::from(BLOCK));
        let (x, y, z) = (point.x, point.y, point.z);
        Exact {
            point,
            displacement: CURVATURE
                * Vector3::new(-x * y, (x * x + poisson * (y * y - z * z)) / 2.0, poisson * y * z),
            stress: Matrix3::from_diagonal(&Vector3::new(-YOUNG * CURVATURE * y, 0.0, 0.0)),
        }
    };
    let angle = (CURVATURE * BLOCK[0]).to_degrees();
    let tables = [
        solid(&block(cells), element, poisson),
        "[pin.origin]\nnodes = [0]\naxes = 'y'\n".to_owned(),
        roller("mirror", 0, 0.0),
        roller("mirror", 2, 0.0),
        roller("end", 0, BLOCK[0]),
        format!("move = {{ rotate = {{ axis = [0, 0, 1], angle = '{angle}*t', center = [1, 0, 0] }} }}\n"),
    ];
    field_errors(&Sandbox::new(), &tables.concat(), &samples().map(bent).collect::<Vec<_>>())
}

/// The relative error of the lowest frequency of a block with rollers on all six faces. That mode is a shear wave,
/// u = curl (0, 0, sin(πx/a) sin(πy/b)), so ω = π √(μ/ρ) √(1/a² + 1/b²) at any Poisson's ratio.
fn frequency_error(element: &str, mass: &str, poisson: f64, cells: usize) -> f64 {
    let mut experiment = solid(&block(cells), element, poisson);
    experiment += &format!("mass = '{mass}'\n[study]\nkind = 'modes'\ncount = 1\n");
    experiment.extend((0..3).flat_map(|axis| [roller("low", axis, 0.0), roller("high", axis, BLOCK[axis])]));
    let exact = PI * shear_wave_speed(poisson) * f64::hypot(1.0 / BLOCK[0], 1.0 / BLOCK[1]);
    (table(&experiment, &[], "modes.csv").last("omega") / exact - 1.0).abs()
}

/// Errors on a mesh, and on one of half its size, must fall at an order within `orders`, to below `most`.
#[track_caller]
fn assert_order([coarse, fine]: [f64; 2], orders: Range<f64>, most: f64) {
    let order = (coarse / fine).log2();
    assert!(orders.contains(&order) && fine < most, "from {coarse} to {fine}, at order {order}");
}

#[test]
fn curved_quadratic_elements_give_third_order_in_displacement_and_second_in_stress() {
    let [coarse, fine] = [2, 4].map(|layers| sphere_errors("quadratic", 0.3, layers));
    assert_order([coarse.displacement, fine.displacement], 2.6..3.4, 0.002);
    assert_order([coarse.deviator, fine.deviator], 1.6..2.4, 0.025);
    assert_order([coarse.pressure, fine.pressure], 1.6..2.4, 0.025);
}

#[test]
fn linear_elements_give_second_order_in_displacement_and_at_least_first_in_stress() {
    for errors in [sphere_errors, bending_errors] {
        let [coarse, fine] = [4, 8].map(|count| errors("linear", 0.3, count));
        assert_order([coarse.displacement, fine.displacement], 1.5..2.4, 0.04);
        assert_order([coarse.deviator, fine.deviator], 1.0..2.0, 0.08);
        assert_order([coarse.pressure, fine.pressure], 1.0..2.0, 0.08);
    }
}

#[test]
fn quadratic_elements_bend_exactly() {
    let errors = bending_errors("quadratic", 0.3, 2);
    assert!(peak(&[errors.displacement, errors.deviator, errors.pressure]) < 1e-6, "{errors:?}");
}

/// Most of the pressure is then one value in each element, which costs an order. In the sphere those values also
/// scatter from one element to the next, and the scatter falls slowly.
#[test]
fn nearly_incompressible_quadratic_elements_lose_one_order_and_do_not_lock() {
    let [coarse, fine] = [4, 8].map(|cells| bending_errors("quadratic", 0.499, cells));
    assert_order([coarse.displacement, fine.displacement], 1.7..2.4, 0.002);
    assert_order([coarse.deviator, fine.deviator], 1.0..2.4, 0.005);
    assert_order([coarse.pressure, fine.pressure], 1.0..2.4, 0.005);

    let [coarse, fine] = [2, 4].map(|layers| sphere_errors("quadratic", 0.499, layers));
    assert_order([coarse.displacement, fine.displacement], 2.0..3.4, 0.004);
    assert_order([coarse.deviator, fine.deviator], 1.5..2.4, 0.025);
    assert_order([coarse.pressure, fine.pressure], 0.6..2.4, 0.06);
}

#[test]
fn nearly_incompressible_linear_elements_lock() {
    let [coarse, fine] = [4, 8].map(|layers| sphere_errors("linear", 0.499, layers));
    assert_order([coarse.displacement, fine.displacement], 0.0..0.6, 1.0);
    assert_order([coarse.deviator, fine.deviator], 0.0..0.6, 1.0);
    assert!(fine.displacement > 0.5 && fine.pressure > coarse.pressure, "{coarse:?} {fine:?}");
    for mass in MASSES {
        let errors = [6, 12].map(|cells| frequency_error("linear", mass, 0.499, cells));
        assert_order(errors, 0.0..0.6, 1.0);
        assert!(errors[1] > 0.5, "{errors:?}");
    }
}

#[test]
fn quadratic_frequencies_are_of_fourth_order_with_consistent_mass_and_of_second_with_lumped() {
    let errors = |mass, poisson| [3, 6].map(|cells| frequency_error("quadratic", mass, poisson, cells));
    assert_order(errors("consistent", 0.3), 3.5..4.4, 0.001);
    assert_order(errors("consistent", 0.499), 2.6..4.4, 0.002);
    for poisson in [0.3, 0.499] {
        assert_order(errors("lumped", poisson), 1.6..2.4, 0.005);
    }
}

#[test]
fn linear_frequencies_are_of_second_order() {
    for mass in MASSES {
        assert_order([6, 12].map(|cells| frequency_error("linear", mass, 0.3, cells)), 1.7..2.4, 0.02);
    }
}

/// The seventh mode must also be a true vibration: a nearly spurious one would be far slower than a shear wave.
#[test]
fn a_free_body_has_six_modes_without_energy_and_no_more() {
    let sandbox = Sandbox::new();
    sandbox.write("one.mesh", TET).write("sphere.msh", hollow_sphere(1));
    for shape in ["mesh = 'one.mesh'", &block(2), "mesh = 'sphere.msh'"] {
        for element in ["quadratic", "linear"] {
            for poisson in [0.3, 0.499, 0.4999] {
                for mass in MASSES {
                    let body = solid(shape, element, poisson);
                    sandbox
                        .run(&format!("{body}mass = '{mass}'\n[study]\nkind = 'modes'\ncount = 7"), &[])
                        .succeeds();
                    let omega = sandbox.table("modes.csv").numbers("omega");
                    assert!(
                        omega[..6] == [0.0; 6] && omega[6] > 0.5 * shear_wave_speed(poisson),
                        "{body}{mass}: {omega:?}"
                    );
                }
            }
        }
    }
}
