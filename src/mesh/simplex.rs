//! A corner, an edge, a face or a tetrahedron, as the set of its corners.

const NO_CORNER: u32 = u32::MAX;

/// Up to four corners, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Simplex([u32; 4]);

impl Simplex {
    /// `corners` may repeat, and holds at most four different ones.
    pub fn new(corners: impl IntoIterator<Item = u32>) -> Self {
        let mut sorted = [NO_CORNER; 4];
        for corner in corners {
            let place = sorted.partition_point(|&known| known < corner);
            if sorted[place] != corner {
                sorted.copy_within(place..3, place + 1);
                sorted[place] = corner;
            }
        }
        Self(sorted)
    }

    /// The least simplex that has all these `parts` of one tetrahedron.
    pub fn spanning(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::new(parts.into_iter().flat_map(Self::corners))
    }

    pub fn corners(self) -> impl Iterator<Item = u32> {
        self.0.into_iter().take_while(|&corner| corner != NO_CORNER)
    }

    /// 0 for a corner, up to 3 for a tetrahedron.
    pub fn dimension(self) -> usize {
        self.corners().count().saturating_sub(1)
    }

    /// Its edges and its faces, and itself unless it is a corner.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let subsets = (0..1_u32 << self.corners().count()).filter(|subset| subset.count_ones() > 1);
        subsets.map(move |subset| {
            Self::new((0..4).filter(|place| (subset >> place) & 1 == 1).map(|place| self.0[place]))
        })
    }

    /// The triangles among its [`Self::parts`].
    pub fn faces(self) -> impl Iterator<Item = Self> {
        self.parts().filter(|part| part.dimension() == 2)
    }

    /// The same simplex once each node has taken its entry of `numbers`.
    pub fn renumbered(self, numbers: &[u32]) -> Self {
        Self::new(self.corners().map(|corner| numbers[corner as usize]))
    }
}
