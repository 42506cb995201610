//! The corners, edges and faces of solid cells.

/// Every format goes round the base, and then round the top or to the apex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Polyhedron {
    Tetrahedron,
    Pyramid,
    Prism,
    Hexahedron,
}

/// An order in which formats list the nodes on edges. Each edge is its two corners, as hexadecimal digits.
#[derive(Clone, Copy)]
pub struct EdgeListing(&'static [u8]);

impl EdgeListing {
    pub fn edges(self) -> impl ExactSizeIterator<Item = [usize; 2]> {
        self.0.iter().map(|&edge| [usize::from(edge >> 4), usize::from(edge & 0xF)])
    }
}

impl Polyhedron {
    pub fn name(self, count: usize) -> &'static str {
        let names = match self {
            Self::Tetrahedron => ["tetrahedron", "tetrahedra"],
            Self::Pyramid => ["pyramid", "pyramids"],
            Self::Prism => ["prism", "prisms"],
            Self::Hexahedron => ["hexahedron", "hexahedra"],
        };
        names[usize::from(count != 1)]
    }

    pub fn corners(self) -> usize {
        match self {
            Self::Tetrahedron => 4,
            Self::Pyramid => 5,
            Self::Prism => 6,
            Self::Hexahedron => 8,
        }
    }

    /// How many tetrahedra it makes with no added node.
    pub fn tets(self) -> usize {
        match self {
            Self::Tetrahedron => 1,
            Self::Pyramid => 2,
            Self::Prism => 3,
            Self::Hexahedron => 6,
        }
    }

    /// In the order of Abaqus's S1, S2 and so on. They face into a cell of positive orientation.
    pub fn faces(self) -> &'static [&'static [usize]] {
        match self {
            Self::Tetrahedron => &[&[0, 1, 2], &[0, 3, 1], &[1, 3, 2], &[2, 3, 0]],
            Self::Pyramid => &[&[0, 1, 2, 3], &[0, 4, 1], &[1, 4, 2], &[2, 4, 3], &[3, 4, 0]],
            Self::Prism => &[&[0, 1, 2], &[3, 5, 4], &[0, 3, 4, 1], &[1, 4, 5, 2], &[2, 5, 3, 0]],
            Self::Hexahedron => {
                &[&[0, 1, 2, 3], &[4, 7, 6, 5], &[0, 4, 5, 1], &[1, 5, 6, 2], &[2, 6, 7, 3], &[3, 7, 4, 0]]
            }
        }
    }

    /// Those of VTK and Abaqus, Gmsh and Netgen, then Nastran's where it differs. The last are Netgen's prism of 12
    /// nodes, and the Lagrange hexahedron before VTK 9.
    pub fn edge_listings(self) -> &'static [EdgeListing] {
        match self {
            Self::Tetrahedron => &[EdgeListing(&[0x01, 0x12, 0x20, 0x03, 0x13, 0x23])],
            Self::Pyramid => &[
                EdgeListing(&[0x01, 0x12, 0x23, 0x30, 0x04, 0x14, 0x24, 0x34]),
                EdgeListing(&[0x01, 0x03, 0x04, 0x12, 0x14, 0x23, 0x24, 0x34]),
                EdgeListing(&[0x01, 0x32, 0x30, 0x12, 0x04, 0x14, 0x24, 0x34]),
            ],
            Self::Prism => &[
                EdgeListing(&[0x01, 0x12, 0x20, 0x34, 0x45, 0x53, 0x03, 0x14, 0x25]),
                EdgeListing(&[0x01, 0x02, 0x03, 0x12, 0x14, 0x25, 0x34, 0x35, 0x45]),
                EdgeListing(&[0x01, 0x02, 0x12, 0x03, 0x14, 0x25, 0x34, 0x35, 0x45]),
                EdgeListing(&[0x01, 0x12, 0x20, 0x03, 0x14, 0x25, 0x34, 0x45, 0x53]),
                EdgeListing(&[0x02, 0x01, 0x12, 0x35, 0x34, 0x45, 0x03, 0x14, 0x25]),
            ],
            Self::Hexahedron => &[
                EdgeListing(&[0x01, 0x12, 0x23, 0x30, 0x45, 0x56, 0x67, 0x74, 0x04, 0x15, 0x26, 0x37]),
                EdgeListing(&[0x01, 0x03, 0x04, 0x12, 0x15, 0x23, 0x26, 0x37, 0x45, 0x47, 0x56, 0x67]),
                EdgeListing(&[0x01, 0x23, 0x30, 0x12, 0x45, 0x67, 0x74, 0x56, 0x04, 0x15, 0x26, 0x37]),
                EdgeListing(&[0x01, 0x12, 0x23, 0x30, 0x04, 0x15, 0x26, 0x37, 0x45, 0x56, 0x67, 0x74]),
                EdgeListing(&[0x01, 0x12, 0x23, 0x30, 0x45, 0x56, 0x67, 0x74, 0x04, 0x15, 0x37, 0x26]),
            ],
        }
    }

    /// The degree of the edges of a cell that has more `nodes` than its corners. One of second order may lack some
    /// nodes, and a serendipity cell has none but on its edges.
    pub fn degree(self, nodes: usize) -> Option<usize> {
        let complete = |p: usize| match self {
            Self::Tetrahedron => (p + 1) * (p + 2) * (p + 3) / 6,
            Self::Pyramid => (p + 1) * (p + 2) * (2 * p + 3) / 6,
            Self::Prism => (p + 1) * (p + 1) * (p + 2) / 2,
            Self::Hexahedron => (p + 1).pow(3),
        };
        let serendipity = |p: usize| self.corners() + self.edge_listings()[0].0.len() * (p - 1);
        if nodes < serendipity(3) {
            return Some(2);
        }
        (3..=10).find(|&p| nodes == complete(p)).or((3..=10).find(|&p| nodes == serendipity(p)))
    }
}

/// A face of a cell, without the corners that a collapsed cell repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellFace {
    Triangle([u32; 3]),
    Quad([u32; 4]),
}

impl CellFace {
    /// From three or four corners. It is `None` if they enclose nothing.
    pub fn new(mut corners: impl Iterator<Item = u32>) -> Option<Self> {
        let [a, b, c] = [corners.next()?, corners.next()?, corners.next()?];
        let triangle =
            |[a, b, c]: [u32; 3]| (a != b && b != c && c != a).then_some(Self::Triangle([a, b, c]));
        match corners.next().unwrap_or(c) {
            d if d == c || d == a => triangle([a, b, c]),
            d if b == a || b == c => triangle([a, c, d]),
            d => (a != c && b != d).then_some(Self::Quad([a, b, c, d])),
        }
    }

    pub fn corners(&self) -> &[u32] {
        match self {
            Self::Triangle(corners) => corners,
            Self::Quad(corners) => corners,
        }
    }

    pub fn sides(&self) -> impl Iterator<Item = [u32; 2]> {
        let corners = self.corners();
        (0..corners.len()).map(|from| [corners[from], corners[(from + 1) % corners.len()]])
    }
}
