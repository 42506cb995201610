//! The part that a point plays in its faces, which decides how much of a pressure it should bear.
//!
//! An even pressure on a flat face of six nodes puts nothing on its corners and a third on each mid-edge node. By the
//! areas of its four triangles the corners would take a quarter, and the stress beneath would be wrong by half.
//! Yet a corner must still be kept out, so it keeps a small weight.

/// The fraction of a six-node face that its three corners stand for.
pub const CORNER_FRACTION: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub enum PointRole {
    /// It is on no face of six nodes.
    Plain,
    Corner,
    MidEdge,
}

impl PointRole {
    /// The area that it stands for, over a third of that of the triangles around it.
    /// So a corner has 1/300 of each face in place of 1/12, and a mid-edge node 0.33 in place of 1/4.
    pub fn area_factor(self) -> f64 {
        match self {
            Self::Plain => 1.0,
            Self::Corner => CORNER_FRACTION / 0.25,
            Self::MidEdge => (1.0 - CORNER_FRACTION) / 0.75,
        }
    }
}
