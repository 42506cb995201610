//! Colours, lines and markers.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color(pub u32);

impl Color {
    pub const INK: Self = Self(0x1A1A1A);
    pub const GREY: Self = Self(0x666666);
    pub const GRID: Self = Self(0xE4E4E4);
    pub const WHITE: Self = Self(0xFFFFFF);

    /// The number of colours in the palette.
    pub const COUNT: usize = 18;

    /// Okabe and Ito's palette, then Tol's muted one. Both are safe for colour-blind readers.
    pub fn nth(rank: usize) -> Self {
        const PALETTE: [u32; Color::COUNT] = [
            0xD55E00, 0x56B4E9, 0xE69F00, 0x009E73, 0xCC79A7, 0x000000, 0x0072B2, 0x332288, 0x999933,
            0x882255, 0x44AA99, 0xAA4499, 0x117733, 0xCC6677, 0x661100, 0x888888, 0xDDCC77, 0x6699CC,
        ];
        Self(PALETTE[rank % PALETTE.len()])
    }

    /// For curves that are not integrators: the clearest colours first.
    pub fn clearest(index: usize) -> Self {
        Self::nth([6, 0, 3, 2, 4, 1, 5].get(index).copied().unwrap_or(index))
    }

    /// Mixed with white, as a background.
    pub fn pale(self) -> Self {
        Self(u32::from_be_bytes(self.0.to_be_bytes().map(|channel| 170 + channel / 3)) & 0xFF_FFFF)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Line {
    None,
    Solid(f64),
    Dashed(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    None,
    /// An outline with this many corners, turned by this fraction of a turn.
    Outline {
        corners: usize,
        turn: f64,
        radius: f64,
    },
    Dot,
    Cross,
    BoldCross,
    /// An arrow that says "at least this".
    UpArrow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub color: Color,
    pub line: Line,
    pub marker: Marker,
    pub fill: Option<Color>,
}

impl Style {
    pub fn line(color: Color) -> Self {
        Self { color, line: Line::Solid(1.8), marker: Marker::None, fill: None }
    }

    pub fn dashed(color: Color) -> Self {
        Self { line: Line::Dashed(1.3), ..Self::line(color) }
    }

    pub fn marks(color: Color, marker: Marker) -> Self {
        Self { color, line: Line::None, marker, fill: None }
    }

    pub fn filled(fill: Color, marker: Marker) -> Self {
        Self { fill: Some(fill), ..Self::marks(Color::INK, marker) }
    }

    /// A plain line for `rank`. Neighbouring ranks behave alike, and dashes let one show through the other.
    pub fn overlaid(rank: usize) -> Self {
        Self {
            line: if rank % 2 == 1 { Line::Dashed(2.0) } else { Line::Solid(2.0) },
            ..Self::line(Color::nth(rank))
        }
    }

    /// A line with the colour and marker of `rank`. Markers differ in size too, so that series which
    /// coincide stay visible.
    pub fn nth(rank: usize) -> Self {
        let outline = |corners, turn, radius| Marker::Outline { corners, turn, radius };
        let markers = [
            outline(3, 0.5, 5.5),
            outline(4, 0.125, 8.0),
            outline(3, 0.0, 5.5),
            Marker::Dot,
            outline(4, 0.0, 5.0),
            outline(24, 0.0, 6.5),
            Marker::Dot,
        ];
        Self {
            marker: markers[(rank + 2 * (rank / markers.len()).pow(2)) % markers.len()],
            ..Self::line(Color::nth(rank))
        }
    }
}
