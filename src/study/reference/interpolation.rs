//! A vector between the times at which it is known, by Newton's series of divided differences.

use crate::math::dense;

/// A time at which the vector is known. A knot that is given twice in a row adds its `slope`, as in Hermite's method.
#[derive(Clone, Copy)]
pub struct Knot<'a> {
    pub time: f64,
    pub value: &'a [f64],
    pub slope: &'a [f64],
}

pub struct Interpolated {
    pub value: Vec<f64>,
    /// The size of the last terms that were summed, which estimates the error.
    pub remainder: f64,
}

/// The vector at `time`, from two `knots` or more, the nearest first.
///
/// A polynomial of high degree magnifies a vibration that its knots do not resolve. The terms then grow, so the series
/// stops where they are least. It goes by pairs of terms, since symmetry can make every other one vanish.
pub fn interpolate(knots: &[Knot], time: f64) -> Interpolated {
    // In units of the farthest knot's distance, so that no power of a step overflows.
    let unit = (knots[knots.len() - 1].time - time).abs();
    let mut differences: Vec<Vec<f64>> = knots.iter().map(|knot| knot.value.to_vec()).collect();
    for degree in 1..knots.len() {
        for last in (degree..knots.len()).rev() {
            let (earlier, later) = differences.split_at_mut(last);
            let span = knots[last].time - knots[last - degree].time;
            if span == 0.0 {
                dense::assign(&mut later[0], [knots[last].slope], |[slope]| slope * unit);
            } else {
                let scale = unit / span;
                dense::update(&mut later[0], [&earlier[last - 1]], |own, [earlier]| (own - earlier) * scale);
            }
        }
    }
    let (mut weights, mut sizes, mut weight) = (Vec::new(), Vec::new(), 1.0_f64);
    for (knot, difference) in knots.iter().zip(&differences) {
        weights.push(weight);
        sizes.push(weight.abs() * dense::norm(difference));
        weight *= (time - knot.time) / unit;
    }
    let pairs = (2..knots.len()).map(|degree| (degree, sizes[degree - 1] + sizes[degree]));
    let (degree, remainder) = pairs.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((1, sizes[1]));
    let mut value = vec![0.0; knots[0].value.len()];
    for (difference, &weight) in differences.iter().zip(&weights).take(degree + 1) {
        dense::add_scaled(&mut value, weight, difference);
    }
    Interpolated { value, remainder }
}
