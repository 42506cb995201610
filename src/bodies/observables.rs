//! What is read off a body: fields for frames, measures for the history, and stresses for probes.

use crate::fem::{ElementStress, Observation, SolidMeasures, von_mises};
use crate::math::Mat3;

/// The fields on one cell of a frame.
#[derive(Clone, Copy)]
pub struct CellFields {
    /// Of the Cauchy stress, in Pa.
    pub von_mises: f64,
    /// J = det F.
    pub volume_ratio: f64,
    /// The equivalent plastic strain.
    pub plastic_strain: f64,
}

impl CellFields {
    /// The values on a cell that has no stress tensor.
    pub const UNSTRESSED: Self = Self { von_mises: 0.0, volume_ratio: 1.0, plastic_strain: 0.0 };
}

impl From<ElementStress> for CellFields {
    fn from(ElementStress { stress, volume_ratio, plastic_strain }: ElementStress) -> Self {
        Self { von_mises: von_mises(stress), volume_ratio, plastic_strain }
    }
}

/// A field that colours the nodes. The first three are the means of [`CellFields`] around each node, but quadratic
/// elements show the von Mises value of their recovered stress.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodalField {
    VonMises,
    VolumeRatio,
    PlasticStrain,
    /// The largest l / l₀ − 1 of the bonds at a node, or 0 if none is stretched.
    Strain,
}

/// Totals over the bodies at one state.
#[derive(Clone, Copy, Default)]
pub struct BodyMeasures {
    pub stress: SolidMeasures,
    /// In m³, within closed surfaces.
    pub enclosed_volume: f64,
}

impl BodyMeasures {
    /// In m³: the volume of the solids and that within closed surfaces.
    pub fn volume(&self) -> f64 {
        self.stress.volume + self.enclosed_volume
    }
}

/// Which of the history's optional columns a body calls for.
#[derive(Clone, Copy, Default)]
pub struct Reported {
    /// The largest stress, and the number of inverted elements.
    pub stress: bool,
    pub volume: bool,
    /// The largest strain of a bond.
    pub strain: bool,
    /// The largest speed of a node.
    pub speed: bool,
}

impl Reported {
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            stress: self.stress || other.stress,
            volume: self.volume || other.volume,
            strain: self.strain || other.strain,
            speed: self.speed || other.speed,
        }
    }
}

/// The recovered stress at a probe, in Pa.
#[derive(Clone, Copy)]
pub struct PointStress {
    /// The Cauchy stress.
    pub tensor: Mat3<f64>,
    pub von_mises: f64,
}

/// Its cost does not grow with the mesh.
pub type StressProbe = Box<dyn Fn(Observation) -> PointStress + Send + Sync>;

/// A symmetric `tensor` as xx, yy, zz, xy, yz and xz, which is the order of VTK.
pub fn symmetric_components(tensor: Mat3<f64>) -> [f64; 6] {
    let Mat3(rows) = tensor.symmetric_part();
    [rows[0][0], rows[1][1], rows[2][2], rows[0][1], rows[1][2], rows[0][2]]
}
