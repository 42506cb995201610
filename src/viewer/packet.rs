//! A binary message: the length of a JSON header, that header, and arrays of four-byte numbers, all little-endian.

use crate::math::Vec3;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU64, Ordering};
use tungstenite::Bytes;

/// What a value is sent as where there is none.
pub const NO_VALUE: f32 = -1.0;

/// Keeps the products of an exploded body's coordinates within single precision.
const FARTHEST: f64 = 1e12;

#[derive(Default)]
pub struct Packet {
    sizes: Vec<usize>,
    arrays: Vec<u8>,
}

impl Packet {
    fn push(&mut self, words: impl Iterator<Item = [u8; 4]>) {
        let before = self.arrays.len();
        self.arrays.extend(words.flatten());
        self.sizes.push((self.arrays.len() - before) / 4);
    }

    /// Each as x, y, z and its value.
    pub fn push_points(&mut self, points: impl Iterator<Item = (Vec3, f32)>) {
        let numbers = points.flat_map(|(place, value)| {
            let [x, y, z] = [place.x, place.y, place.z].map(|part| part.clamp(-FARTHEST, FARTHEST) as f32);
            [x, y, z, if value.is_finite() { value } else { NO_VALUE }]
        });
        self.push(numbers.map(f32::to_le_bytes));
    }

    /// Their corners count from the point `first`.
    pub fn push_cells<const N: usize>(&mut self, cells: &[[u32; N]], first: usize) {
        self.push(cells.as_flattened().iter().map(|&corner| (corner + first as u32).to_le_bytes()));
    }

    pub fn finish(self, mut header: Value) -> Bytes {
        header["sizes"] = json!(self.sizes);
        let header = header.to_string();
        [&(header.len() as u32).to_le_bytes(), header.as_bytes(), &self.arrays].concat().into()
    }
}

/// What stays the same in a pane from frame to frame.
#[derive(Clone)]
pub struct PaneShape {
    /// No other shape has it.
    pub id: u64,
    pub message: Bytes,
}

impl PaneShape {
    /// `packet` has the points at rest; the triangles of solids, of cloth and of obstacles; the lines of bodies and of obstacles; and the wires.
    pub fn new(packet: Packet, mut header: Value) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = 1 + MADE.fetch_add(1, Ordering::Relaxed);
        header["type"] = json!("shape");
        header["id"] = json!(id);
        Self { id, message: packet.finish(header) }
    }
}
