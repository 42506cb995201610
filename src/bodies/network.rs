//! Point masses joined by springs, and the `[network.NAME]` table.

use super::common_keys::body_table;
use super::forces::Springs;
use super::fracture::Splitting;
use super::measures::Bond;
use super::{Body, BodyBuilder, BodyData, BodyTable, CollisionSurface, DrawingSurface, KeyInfo, Reported};
use crate::error::Result;
use crate::input::{Index, NonNegative, Positive, Vector, by_shape};
use crate::math::Vec3;
use crate::mesh::Cells;
use crate::model::{Mass, Term};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub const KIND: &str = "network";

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

const KEYS: &[KeyInfo] = &[KeyInfo::stiffness("stiffness")];

impl BodyTable for NetworkTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let count = self.points.len();
        let masses = match &self.masses {
            _ if count == 0 => return Err(builder.context.error(&key, "points", "the list is empty")),
            Masses::All(mass) => vec![mass.0; count],
            Masses::Each(masses) if masses.len() == count => masses.iter().map(|mass| mass.0).collect(),
            Masses::Each(masses) => {
                return Err(builder.context.error(
                    &key,
                    "masses",
                    format!("give one number, or one for each of the {count} points; found {}", masses.len()),
                ));
            }
        };
        let mut points: Vec<Vec3> = self.points.iter().map(|point| point.get()).collect();
        self.common().placing.place(&mut points, &key, &builder.context)?;
        let bonds = self.bonds(&points, &key, builder)?;
        let first = builder.nodes.rest.len();
        builder.nodes.rest.extend(points);
        let springs = Springs::new(name, first..first + count, bonds);
        let mut data =
            BodyData::of_springs(KIND, name, &springs, Mass::diagonal(&masses), &mut builder.nodes);
        self.common().finish(&mut data, builder)?;
        Ok(Arc::new(Network { data, springs }))
    }
}

impl NetworkTable {
    fn bonds(&self, points: &[Vec3], key: &str, builder: &BodyBuilder) -> Result<Vec<Bond>> {
        let values = |field, given: &Coefficients| {
            given.values(self.bonds.len()).map_err(|cause| builder.context.error(key, field, cause))
        };
        let stiffness = self.stiffness.as_ref().map(|given| values("stiffness", given)).transpose()?;
        let damping = values("damping", &self.damping)?;
        let bond = |(index, pair): (usize, &Vec<Index>)| {
            let fail = |cause: &str| Err(builder.context.error(key, &format!("bonds.{index}"), cause));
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
            let law = self.common().bond_law(stiffness.as_ref().map(|all| all[index]), damping[index]);
            Ok(Bond::new(
                [a, b].map(|end| end + builder.nodes.rest.len() as u32),
                end - start,
                law.stiffness,
                law.damping,
            ))
        };
        self.bonds.iter().enumerate().map(bond).collect()
    }
}

/// Its nodes collide as points, and its bonds do not collide.
struct Network {
    data: BodyData,
    springs: Springs,
}

impl Body for Network {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        self.springs.terms(&self.data.name)
    }

    fn springs(&self) -> Option<&Springs> {
        Some(&self.springs)
    }

    fn elements(&self) -> usize {
        self.springs.bonds().len()
    }

    fn cells(&self) -> Cells {
        Cells { lines: self.springs.lines(), ..Cells::default() }
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &[],
            faces: &[],
            edges: Vec::new(),
            thickness: None,
            is_solid: false,
            is_round: false,
            particle_spacing: self.springs.mean_length(),
        }
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface::of_lines(self.springs.lines(), None)
    }

    fn reported(&self) -> Reported {
        Reported { strain: true, ..Reported::default() }
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let data = splitting.keep_whole(&self.data);
        Arc::new(Self { springs: self.springs.moved_to(data.nodes.clone()), data })
    }
}
