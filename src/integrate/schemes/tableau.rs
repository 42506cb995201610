//! Butcher tableaux: the built-in ones, the checks on a user's, and their order.

use super::blocks::{StageBlock, stage_blocks};
use crate::input::{Fault, Finite, Positive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_STAGES: usize = 32;

/// How closely sums of coefficients must agree. Seven typed digits meet it.
const CONSISTENCY: f64 = 1e-6;

/// The same, relatively, for the conditions of an order: to count as met, as exact, and as nearly met.
const ORDER_TOLERANCE: f64 = 1e-5;
const EXACT: f64 = 1e-10;
const NEARLY: f64 = 1e-3;
const HIGHEST_ORDER: usize = 9;

#[derive(Clone, Debug)]
pub struct Tableau {
    /// Each row, up to the end of its block. That is its diagonal entry, unless the stage is coupled to later ones.
    pub a: Vec<Vec<f64>>,
    pub(super) blocks: Vec<StageBlock>,
    pub b: Vec<f64>,
    pub order: u32,
    /// `b` less the weights of an embedded method, and the lower order of the two.
    pub error_weights: Option<(Vec<f64>, u32)>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TableauKeys {
    /// The rows of a Butcher tableau, which may be full. A fraction may be written "1/3".
    a: Vec<Vec<Finite>>,
    /// Its weights.
    b: Vec<Finite>,
    /// The sums of its rows, which are only checked.
    c: Option<Vec<Finite>>,
    /// The weights of an embedded method, for adaptive steps.
    embedded: Option<Vec<Finite>>,
}

impl TableauKeys {
    pub fn tableau(&self) -> Result<Tableau, Fault> {
        let numbers = |entries: &Vec<Finite>| entries.iter().map(|entry| entry.0).collect::<Vec<f64>>();
        let [c, embedded] = [&self.c, &self.embedded].map(|entries| entries.as_ref().map(numbers));
        Tableau::new(
            self.a.iter().map(numbers).collect(),
            numbers(&self.b),
            c.as_deref(),
            embedded.as_deref(),
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrBdf2Keys {
    /// The fraction of the step that the trapezoidal rule takes. By default 2 − √2.
    gamma: Option<Positive>,
}

impl TrBdf2Keys {
    pub fn tableau(&self) -> Result<Tableau, Fault> {
        match self.gamma {
            Some(Positive(1.0..)) => Err(Fault::new("gamma", "must be above 0 and below 1")),
            gamma => Ok(Tableau::tr_bdf2(gamma.map(|gamma| gamma.0))),
        }
    }
}

impl Tableau {
    /// A row may leave out the zeros at its end. Any `c` must hold the sums of the rows.
    pub fn new(
        mut a: Vec<Vec<f64>>,
        b: Vec<f64>,
        c: Option<&[f64]>,
        embedded: Option<&[f64]>,
    ) -> Result<Self, Fault> {
        let stages = a.len();
        if !(1..=MOST_STAGES).contains(&stages) {
            return Err(Fault::new("a", format!("a tableau has 1 to {MOST_STAGES} rows, found {stages}")));
        }
        for (key, entries) in [("b", Some(&b[..])), ("c", c), ("embedded", embedded)] {
            let Some(entries) = entries else { continue };
            let sum: f64 = entries.iter().sum();
            if entries.len() != stages {
                return Err(Fault::new(
                    key,
                    format!("needs one entry for each of the {stages} rows of `a`, found {}", entries.len()),
                ));
            }
            if key != "c" && (sum - 1.0).abs() > CONSISTENCY {
                return Err(Fault::new(
                    key,
                    format!(
                        "the tableau is inconsistent: the weights must sum to 1, and sum to {}; give seven digits or more, or a formula such as \"1/3\"",
                        (sum * 1e9).round() / 1e9
                    ),
                ));
            }
        }
        for (index, row) in a.iter_mut().enumerate() {
            check_row(row, stages, c.map(|c| c[index]))
                .map_err(|cause| Fault::new(format!("a.{index}"), cause))?;
            row.resize(stages, 0.0);
        }
        let blocks = stage_blocks(&a)?;
        for StageBlock { stages, .. } in &blocks {
            a[stages.clone()].iter_mut().for_each(|row| row.truncate(stages.end));
        }
        if embedded == Some(&b) {
            return Err(Fault::new("embedded", "it equals `b`, so it estimates no error"));
        }
        let order = order_of(&a, &b, ORDER_TOLERANCE);
        let error_weights = embedded.map(|other| {
            (
                b.iter().zip(other).map(|(b, other)| b - other).collect(),
                order.min(order_of(&a, other, ORDER_TOLERANCE)),
            )
        });
        Ok(Self { a, blocks, b, order, error_weights })
    }

    fn known(a: &[&[f64]], b: &[f64], embedded: Option<&[f64]>) -> Self {
        Self::new(a.iter().map(|row| row.to_vec()).collect(), b.to_vec(), None, embedded)
            .expect("a built-in tableau is sound")
    }

    pub fn forward_euler() -> Self {
        Self::known(&[&[]], &[1.0], None)
    }

    pub fn explicit_midpoint() -> Self {
        Self::known(&[&[], &[0.5]], &[0.0, 1.0], None)
    }

    pub fn classical() -> Self {
        Self::known(
            &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
            &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
            None,
        )
    }

    #[rustfmt::skip]
    pub fn dormand_prince() -> Self {
        let b = [35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0, 0.0];
        let a: [&[f64]; 7] = [
            &[],
            &[1.0 / 5.0],
            &[3.0 / 40.0, 9.0 / 40.0],
            &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
            &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
            &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
            &b,
        ];
        let embedded = [
            5179.0 / 57600.0, 0.0, 7571.0 / 16695.0, 393.0 / 640.0, -92097.0 / 339200.0, 187.0 / 2100.0, 1.0 / 40.0,
        ];
        Self::known(&a, &b, Some(&embedded))
    }

    pub fn implicit_midpoint() -> Self {
        Self::known(&[&[0.5]], &[1.0], None)
    }

    /// The trapezoidal rule over the fraction `gamma` of the step, then BDF2. With 2 − √2 both have one matrix.
    pub fn tr_bdf2(gamma: Option<f64>) -> Self {
        let first = 0.5 * gamma.unwrap_or(2.0 - std::f64::consts::SQRT_2);
        let second = gamma.map_or(first, |gamma| (1.0 - gamma) / (2.0 - gamma));
        let b = [0.5 * (1.0 - second), 0.5 * (1.0 - second), second];
        Self::known(&[&[], &[first, first], &b], &b, None)
    }

    /// The default TR-BDF2, with the embedded method of order 3 of Hosea and Shampine (1996).
    pub fn embedded_tr_bdf2() -> Self {
        let diagonal = 1.0 - std::f64::consts::FRAC_1_SQRT_2;
        let outer = 0.5 * (1.0 - diagonal);
        let b = [outer, outer, diagonal];
        let embedded = [(1.0 - outer) / 3.0, (3.0 * outer + 1.0) / 3.0, diagonal / 3.0];
        Self::known(&[&[], &[diagonal, diagonal], &b], &b, Some(&embedded))
    }

    /// Alexander's of two stages. It has the diagonal of the default TR-BDF2, and its stability function too.
    pub fn sdirk2() -> Self {
        let x = 0.5 * (2.0 - std::f64::consts::SQRT_2);
        Self::known(&[&[x], &[1.0 - x, x]], &[1.0 - x, x], None)
    }

    /// Alexander's of three. Its diagonal is the root of x³ − 3x² + 3x/2 − 1/6 that makes it L-stable.
    pub fn sdirk3() -> Self {
        let x = 0.435_866_521_508_459;
        let b = [-(6.0 * x * x - 16.0 * x + 1.0) / 4.0, (6.0 * x * x - 20.0 * x + 5.0) / 4.0, x];
        Self::known(&[&[x], &[0.5 * (1.0 - x), x], &b], &b, None)
    }

    /// Radau IIA of two stages.
    pub fn radau3() -> Self {
        Self::known(&[&[5.0 / 12.0, -1.0 / 12.0], &[0.75, 0.25]], &[0.75, 0.25], None)
    }

    /// Radau IIA of three.
    pub fn radau5() -> Self {
        let r = 6f64.sqrt();
        let first = [(88.0 - 7.0 * r) / 360.0, (296.0 - 169.0 * r) / 1800.0, (-2.0 + 3.0 * r) / 225.0];
        let second = [(296.0 + 169.0 * r) / 1800.0, (88.0 + 7.0 * r) / 360.0, (-2.0 - 3.0 * r) / 225.0];
        let b = [(16.0 - r) / 36.0, (16.0 + r) / 36.0, 1.0 / 9.0];
        Self::known(&[&first, &second, &b], &b, None)
    }

    /// An order whose conditions it meets only roughly, as when its coefficients are rounded.
    pub fn rough_order(&self) -> Option<u32> {
        Some(order_of(&self.a, &self.b, NEARLY)).filter(|&order| order > order_of(&self.a, &self.b, EXACT))
    }

    pub fn is_implicit(&self) -> bool {
        self.is_coupled() || self.a.iter().enumerate().any(|(index, row)| row[index] != 0.0)
    }

    /// Whether some stages must be solved together.
    pub fn is_coupled(&self) -> bool {
        self.blocks.len() < self.a.len()
    }

    pub fn starts_explicitly(&self) -> bool {
        self.a[0] == [0.0]
    }

    /// Whether the first stage is explicit, and is the implicit last one of the step before.
    pub fn reuses_last_stage(&self) -> bool {
        self.ends_on_last_stage() && self.starts_explicitly() && self.b[self.b.len() - 1] > 0.0
    }

    /// Whether the last stage is the end of the step.
    pub fn ends_on_last_stage(&self) -> bool {
        self.a.last() == Some(&self.b)
    }
}

fn check_row(row: &[f64], stages: usize, time: Option<f64>) -> Result<(), String> {
    let sum: f64 = row.iter().sum();
    if row.len() > stages {
        Err(format!(
            "the tableau must be square, but this row has {} entries and there are {stages} rows",
            row.len()
        ))
    } else if let Some(time) = time.filter(|time| (time - sum).abs() > CONSISTENCY) {
        Err(format!("the tableau is inconsistent: this row sums to {sum}, but its entry of `c` is {time}"))
    } else {
        Ok(())
    }
}

/// Each rooted tree sets a condition b · Φ = 1/γ. A tree is a root on a forest, and a forest is a first tree
/// beside a smaller forest; both Φ and γ multiply over a forest's trees.
fn order_of(a: &[Vec<f64>], b: &[f64], tolerance: f64) -> u32 {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    // By their number of nodes: the Φ and γ of each forest.
    let mut forests: Vec<Vec<(Vec<f64>, f64)>> = vec![vec![(vec![1.0; b.len()], 1.0)]];
    for order in 1..=HIGHEST_ORDER {
        let holds =
            |(phi, gamma): &(Vec<f64>, f64)| (dot(b, phi) * gamma * order as f64 - 1.0).abs() <= tolerance;
        if !forests[order - 1].iter().all(holds) {
            return order as u32 - 1;
        }
        let mut grown = Vec::new();
        for size in 1..=order {
            for (branches, tree_gamma) in &forests[size - 1] {
                grown.extend(forests[order - size].iter().map(|(others, gamma)| {
                    let phi = a.iter().zip(others).map(|(row, other)| dot(row, branches) * other);
                    (phi.collect(), size as f64 * tree_gamma * gamma)
                }));
            }
        }
        forests.push(grown);
    }
    HIGHEST_ORDER as u32
}

#[cfg(test)]
mod tests {
    use super::Tableau;

    #[test]
    fn the_order_conditions_give_the_textbook_orders() {
        let implicit = [
            Tableau::implicit_midpoint(),
            Tableau::tr_bdf2(None),
            Tableau::tr_bdf2(Some(0.3)),
            Tableau::sdirk2(),
            Tableau::sdirk3(),
        ];
        let explicit = [
            Tableau::forward_euler(),
            Tableau::explicit_midpoint(),
            Tableau::classical(),
            Tableau::dormand_prince(),
        ];
        assert_eq!(implicit.map(|tableau| tableau.order), [2, 2, 2, 2, 3]);
        assert_eq!([Tableau::radau3().order, Tableau::radau5().order], [3, 5]);
        assert_eq!(explicit.map(|tableau| tableau.order), [1, 2, 4, 5]);
        assert_eq!(Tableau::dormand_prince().error_weights.unwrap().1, 4);
    }
}
