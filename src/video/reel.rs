//! The shots of a run on disk. The camera frames the whole motion, so none can be drawn until all are known.
//!
//! After a line of text, each shot is its time in 8 bytes, a flag in 4, and x, y, z and a value for each node in 4 each.

use super::Point;
use crate::error::{Error, Result};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const HEADER: &[u8] = b"# stiffstep reel, format 1\n";

pub struct Shot {
    pub time: f64,
    /// Whether it is of the true motion, and not of a run that is blowing up.
    pub is_sound: bool,
    pub points: Vec<Point>,
    /// What colours each node. NaN leaves it plain.
    pub values: Vec<f32>,
}

impl Shot {
    pub fn to_bytes(&self, is_first: bool) -> Vec<u8> {
        let nodes = self
            .points
            .iter()
            .zip(&self.values)
            .flat_map(|(point, &value)| [point.x, point.y, point.z, value]);
        let start = HEADER.iter().copied().filter(|_| is_first).chain(self.time.to_le_bytes());
        start.chain([f32::from(self.is_sound)].into_iter().chain(nodes).flat_map(f32::to_le_bytes)).collect()
    }
}

/// One run, in one panel of a video.
pub struct Take {
    path: PathBuf,
    shot_length: u64,
    pub shots: usize,
    pub caption: String,
    /// Shown from its last shot on.
    pub ending: String,
}

impl Take {
    pub fn open(path: &Path, nodes: usize, caption: &str, ending: &str) -> Result<Self> {
        let (mut header, shot_length) = ([0; HEADER.len()], 12 + 16 * nodes as u64);
        let length =
            File::open(path).and_then(|mut file| file.read_exact(&mut header).and_then(|()| file.metadata()));
        let length = length.map_err(|error| Error::in_file(path, format!("cannot read it: {error}")))?.len()
            - HEADER.len() as u64;
        if header != HEADER || length == 0 || !length.is_multiple_of(shot_length) {
            return Err(Error::in_file(path, "it does not hold whole frames of this scene"));
        }
        Ok(Self {
            path: path.to_owned(),
            shot_length,
            shots: (length / shot_length) as usize,
            caption: caption.to_owned(),
            ending: ending.to_owned(),
        })
    }

    pub fn shot(&self, index: usize) -> Result<Shot> {
        let (mut time, mut rest) = ([0; 8], vec![0; self.shot_length as usize - 8]);
        let mut read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(HEADER.len() as u64 + index as u64 * self.shot_length))?;
            file.read_exact(&mut time).and_then(|()| file.read_exact(&mut rest))
        };
        read().map_err(|error| Error::in_file(&self.path, format!("cannot read it: {error}")))?;
        let numbers: Vec<f32> = rest.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let (points, values) =
            numbers[1..].as_chunks().0.iter().map(|&[x, y, z, value]| (Point::new(x, y, z), value)).unzip();
        Ok(Shot { time: f64::from_le_bytes(time), is_sound: numbers[0] != 0.0, points, values })
    }
}
