//! The `[solid.NAME]` table.

use super::Builder;
use super::values::{Count, Finite, NonNegative, Poisson, Positive, Rotate, Triple, Vector, by_shape};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::material::Moduli;
use crate::math::Vec3;
use crate::mesh::{Flaw, MAX_ELEMENTS, RawMesh, TetMesh, read_vt};
use crate::model::{Nodes, Term};
use crate::solid::{Elements, Solid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Linear tetrahedra lock above this Poisson's ratio, or with more than this share in thin parts.
const LOCKING_POISSON: f64 = 0.45 + 1e-9;
const LOCKING_THIN_SHARE: f64 = 0.25;

/// A body of linear tetrahedra.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [solid.beam]")]
pub struct SolidTable {
    /// A file of `v x y z` and `t i j k l` lines, relative to the experiment. Or give `box`.
    mesh: Option<String>,
    #[serde(rename = "box")]
    block: Option<Block>,
    /// See `stiffstep list`.
    #[serde(default = "default_material")]
    material: String,
    /// Young's modulus in Pa, with `poisson`. Or give `lambda` and `mu`.
    young: Option<Positive>,
    /// Poisson's ratio.
    poisson: Option<Poisson>,
    /// Lamé's first parameter in Pa.
    lambda: Option<Finite>,
    /// The shear modulus in Pa.
    mu: Option<Positive>,
    /// In kg/m³.
    density: Positive,
    #[serde(default)]
    viscosity: Viscosity,
    #[serde(default = "default_scale")]
    scale: Scale,
    /// About the origin, after `scale`.
    rotate: Option<Rotate>,
    /// In m, after `rotate`.
    #[serde(default)]
    translate: Vector,
    /// At time 0, in m/s.
    #[serde(default)]
    velocity: Vector,
    /// At time 0, in rad/s about the centre of mass.
    #[serde(default)]
    spin: Vector,
}

/// A generated box with a corner at the origin, and six elements in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
struct Block {
    size: Triple<Positive>,
    cells: Triple<Count>,
}

/// Adds φ tr(Ė) I + 2ψ Ė to the second Piola stress. In Pa·s.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { phi, psi }")]
struct Viscosity {
    phi: NonNegative,
    psi: NonNegative,
}

by_shape!(
    /// Scales the rest shape about the origin.
    Scale, "a number, or [x, y, z]", { Uniform(Positive) if number, ByAxis(Triple<Positive>) if list }
);

fn default_material() -> String {
    "neo-hookean".to_owned()
}

fn default_scale() -> Scale {
    Scale::Uniform(Positive(1.0))
}

/// A solid as it stands in the model.
pub struct Body {
    pub name: String,
    pub solid: Arc<dyn Solid>,
    pub viscosity: Option<Arc<dyn Term>>,
    /// The number that each of its nodes has in the mesh file, and how many nodes that file has.
    pub source_nodes: Vec<u32>,
    pub source_count: usize,
    /// The least ratio of viscosity to stiffness over all strains, in seconds.
    pub least_retardation: f64,
    pub boundary_triangles: usize,
    pub min_edge: f64,
}

impl Body {
    /// The model's number for each node, with the file's.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, u32)> {
        self.solid.elements().nodes.clone().zip(self.source_nodes.iter().copied())
    }
}

impl SolidTable {
    /// How many elements its box will have, if it is one.
    pub fn generated_elements(&self) -> f64 {
        self.block
            .as_ref()
            .map_or(0.0, |block| 6.0 * block.cells.0.iter().map(|cells| cells.0 as f64).product::<f64>())
    }

    /// Adds the body's nodes to `nodes`, and their velocities to `velocity`.
    pub fn build(
        &self,
        name: &str,
        builder: &mut Builder,
        nodes: &mut Nodes,
        velocity: &mut Vec<f64>,
    ) -> Result<Body> {
        let key = format!("solid.{name}");
        let material = builder
            .registry
            .material(&self.material)
            .map_err(|cause| builder.error(&key, "material", cause))?;
        let moduli = self.moduli().map_err(|(field, cause)| builder.error(&key, field, cause))?;
        let (mesh, source_count) = self.mesh(&key, builder)?;
        let solid = (material.new)(
            format!("{name}.elastic"),
            Elements::new(&mesh, self.density.0, nodes, pulp::Arch::new()),
            moduli,
        );
        let boundary = mesh.boundary();
        self.warn_of_material(&key, solid.moduli(), builder);
        if mesh.thin_share(&boundary) > LOCKING_THIN_SHARE {
            builder.warn(&key, "much of it is only an element or two thick, so it will lock and bend too stiffly; use three or more elements across");
        }
        let masses = &nodes.masses[solid.elements().nodes.clone()];
        let center = mesh.points.iter().zip(masses).map(|(point, mass)| point * *mass).sum::<Vec3>()
            / masses.iter().sum::<f64>();
        velocity.extend(mesh.points.iter().flat_map(|point| {
            <[f64; 3]>::from(self.velocity.get() + self.spin.get().cross(&(point - center)))
        }));
        let (Viscosity { phi, psi }, Moduli { lambda, mu }) = (self.viscosity.clone(), solid.moduli());
        Ok(Body {
            name: name.to_owned(),
            viscosity: (self.viscosity != Viscosity::default())
                .then(|| solid.viscosity(format!("{name}.viscosity"), phi.0, psi.0)),
            least_retardation: (psi.0 / mu).min((3.0 * phi.0 + 2.0 * psi.0) / (3.0 * lambda + 2.0 * mu)),
            boundary_triangles: boundary.len(),
            min_edge: mesh.min_edge(),
            source_nodes: mesh.source_nodes,
            source_count,
            solid,
        })
    }

    fn moduli(&self) -> Result<Moduli, (&'static str, &'static str)> {
        match (self.young, self.poisson, self.lambda, self.mu) {
            (Some(young), Some(poisson), None, None) => Ok(Moduli::from_young(young.0, poisson.0)),
            (None, None, Some(Finite(lambda)), Some(Positive(mu))) if 3.0 * lambda + 2.0 * mu > 0.0 => {
                Ok(Moduli { lambda, mu })
            }
            (None, None, Some(_), Some(_)) => {
                Err(("lambda", "must be above -2/3 of `mu`, or the bulk modulus is not positive"))
            }
            (None, None, None, None) => {
                Err(("young", "missing; give `young` and `poisson`, or `lambda` and `mu`"))
            }
            (Some(_), None, None, None) => Err(("young", "needs `poisson` beside it")),
            (None, Some(_), None, None) => Err(("poisson", "needs `young` beside it")),
            (None, None, Some(_), None) => Err(("lambda", "needs `mu` beside it")),
            (None, None, None, Some(_)) => Err(("mu", "needs `lambda` beside it")),
            (_, _, lambda, _) => Err((
                if lambda.is_some() { "lambda" } else { "mu" },
                "give `young` and `poisson`, or `lambda` and `mu`, not keys of both pairs",
            )),
        }
    }

    fn warn_of_material(&self, key: &str, measured: Moduli, builder: &mut Builder) {
        if measured.poisson() > LOCKING_POISSON {
            let poisson = (measured.poisson() * 1e9).round() / 1e9;
            builder.warn(key, format!("Poisson's ratio is {poisson}; above 0.45 linear tetrahedra lock, and the solid will be too stiff"));
        }
        if measured.lambda == 0.0 && self.lambda.is_some_and(|lambda| lambda.0 != 0.0) {
            builder.warn(key, format!("`lambda` has no effect on the material {}", self.material));
        }
    }

    /// The placed mesh, and how many nodes its source had.
    fn mesh(&self, key: &str, builder: &mut Builder) -> Result<(TetMesh, usize)> {
        let (mut raw, source) = match (&self.mesh, &self.block) {
            (Some(name), None) => {
                let (text, path) = (
                    builder
                        .files
                        .read(name)
                        .map_err(|cause| builder.document.error(&format!("{key}.mesh"), cause))?,
                    builder.files.path(name),
                );
                let (raw, lines) = read_vt(&path, &text, builder.elements_left)?;
                builder.elements_left -= raw.tets.len();
                (raw, Some((path, lines)))
            }
            (None, Some(Block { size, cells })) => {
                (RawMesh::kuhn_box(size.0.map(|size| size.0), cells.0.map(|cells| cells.0 as u32)), None)
            }
            (Some(_), Some(_)) => return Err(builder.error(key, "box", "give `mesh` or `box`, not both")),
            (None, None) => return Err(builder.error(key, "mesh", "missing; give `mesh` or `box`")),
        };
        self.place(&mut raw.points).map_err(|cause| builder.error(key, "rotate.axis", cause))?;
        let (mesh, repairs) = raw.clean().map_err(|Flaw { element, cause }| match &source {
            Some((path, lines)) => Error::at_line(path, lines[element], cause),
            None => builder.error(key, "box", cause),
        })?;
        if repairs.unused_nodes > 0 {
            let dropped = counted(repairs.unused_nodes, "unused node");
            builder.warn(key, format!("dropped {dropped}; `nodes = [...]` still counts as the file does"));
        }
        if repairs.repeated_elements > 0 {
            builder.warn(key, format!("dropped {}", counted(repairs.repeated_elements, "repeated element")));
        }
        if let Some(element) = repairs.sliver {
            let which = source.map_or("the elements are".to_owned(), |(path, lines)| {
                format!("the element on line {} of {} is", lines[element], path.display())
            });
            builder.warn(
                key,
                format!(
                    "{which} nearly flat, which makes explicit steps tiny and can make implicit solves fail"
                ),
            );
        }
        Ok((mesh, raw.points.len()))
    }

    fn place(&self, points: &mut [Vec3]) -> Result<(), &'static str> {
        let scale = match self.scale {
            Scale::Uniform(scale) => Vec3::repeat(scale.0),
            Scale::ByAxis(scales) => scales.0.map(|scale| scale.0).into(),
        };
        let rotation =
            nalgebra::Rotation3::new(self.rotate.as_ref().map(Rotate::turn).transpose()?.unwrap_or_default());
        points
            .iter_mut()
            .for_each(|point| *point = rotation * point.component_mul(&scale) + self.translate.get());
        Ok(())
    }
}

/// How many elements the mesh files may hold once the boxes are counted. Nothing has been allocated yet.
pub fn elements_left<'a>(
    solids: impl IntoIterator<Item = (&'a String, &'a SolidTable)>,
    document: &super::Document,
) -> Result<usize> {
    let mut total = 0.0;
    for (name, solid) in solids {
        total += solid.generated_elements();
        if total > MAX_ELEMENTS as f64 {
            return Err(document.error(
                &format!("solid.{name}.box.cells"),
                format!("this makes {total} elements, and the limit is 20 million"),
            ));
        }
    }
    Ok(MAX_ELEMENTS - total as usize)
}
