//! The `[network.NAME]` table.

use super::Builder;
use super::body::{Body, body_table};
use super::values::{Index, NonNegative, Positive, Vector, by_shape};
use crate::constraint::Bond;
use crate::error::Result;
use crate::math::Vec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

body_table! {
    /// Point masses joined by springs: a truss or a molecule.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [network.truss]")]
    pub struct NetworkTable {
        points: Vec<Vector>,
        /// In kg, for each point.
        masses: Masses,
        /// Pairs of points, numbered from 0. Each is at its rest length as placed.
        bonds: Vec<Vec<Index>>,
        /// In N/m, for each bond. With none, they are inextensible.
        stiffness: Option<Coefficients>,
        /// In N·s/m, for each bond.
        #[serde(default)]
        damping: Coefficients,
    }
}

by_shape!(Masses, "a number, or one for each point", { All(Positive) if number, Each(Vec<Positive>) if list });
by_shape!(Coefficients, "a number, or one for each bond", { All(NonNegative) if number, Each(Vec<NonNegative>) if list });

impl Default for Coefficients {
    fn default() -> Self {
        Self::All(NonNegative(0.0))
    }
}

impl Coefficients {
    fn values(&self, bonds: usize) -> Result<Vec<f64>, String> {
        match self {
            Self::All(value) => Ok(vec![value.0; bonds]),
            Self::Each(values) if values.len() == bonds => Ok(values.iter().map(|value| value.0).collect()),
            Self::Each(values) => {
                Err(format!("give one number, or one for each of the {bonds} bonds; found {}", values.len()))
            }
        }
    }
}

impl NetworkTable {
    pub fn build(&self, name: &str, builder: &mut Builder) -> Result<Body> {
        let (key, count) = (format!("network.{name}"), self.points.len());
        let masses = match &self.masses {
            _ if count == 0 => return Err(builder.error(&key, "points", "the list is empty")),
            Masses::All(mass) => vec![mass.0; count],
            Masses::Each(masses) if masses.len() == count => masses.iter().map(|mass| mass.0).collect(),
            Masses::Each(masses) => {
                return Err(builder.error(
                    &key,
                    "masses",
                    format!("give one number, or one for each of the {count} points; found {}", masses.len()),
                ));
            }
        };
        let mut points: Vec<Vec3> = self.points.iter().map(|point| point.get()).collect();
        self.common().placing.place(&mut points, &key, builder)?;
        let bonds = self.bonds(&points, &key, builder)?;
        builder.nodes.rest.extend(points);
        builder.nodes.masses.extend(masses);
        self.common().finish(Body::bonded("network", name, bonds, &mut builder.nodes), &key, builder)
    }

    fn bonds(&self, points: &[Vec3], key: &str, builder: &Builder) -> Result<Vec<Bond>> {
        let values = |field, given: &Coefficients| {
            given.values(self.bonds.len()).map_err(|cause| builder.error(key, field, cause))
        };
        let stiffness = self.stiffness.as_ref().map(|given| values("stiffness", given)).transpose()?;
        let damping = values("damping", &self.damping)?;
        let bond = |(index, pair): (usize, &Vec<Index>)| {
            let fail = |cause: &str| Err(builder.error(key, &format!("bonds.{index}"), cause));
            let [Index(a), Index(b)] = pair[..] else { return fail("a bond is a pair of point numbers") };
            let (Some(start), Some(end)) = (points.get(a as usize), points.get(b as usize)) else {
                return fail(&format!(
                    "point {} is out of range: there are {}, numbered from 0",
                    a.max(b),
                    points.len()
                ));
            };
            if (end - start).norm() <= 1e-50 {
                return fail(&format!("points {a} and {b} are in one place, so the bond has no length"));
            }
            let [stiffness, damping] =
                self.common().spring(stiffness.as_ref().map(|all| all[index]), damping[index]);
            Ok(Bond::new(
                [a, b].map(|end| end + builder.nodes.rest.len() as u32),
                end - start,
                stiffness,
                damping,
            ))
        };
        self.bonds.iter().enumerate().map(bond).collect()
    }
}
