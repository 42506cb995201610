//! The shots of a run on disk. The camera frames the whole motion, so none can be drawn until all are known.
//!
//! After a line of text, each shot is its time in 8 bytes, and then words of 4: a flag; the counts of its nodes,
//! triangles and lines; x, y, z and a value for each node; and the cells. A shot without cells has those of the last.

use super::Vec3f;
use crate::error::{Error, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

const HEADER: &[u8] = b"# stiffstep reel, format 1\n";
const SHOT_HEADER: u64 = 24;

/// The value at the points of an obstacle.
pub const SCENERY: f32 = f32::NEG_INFINITY;

pub struct Shot {
    pub time: f64,
    /// Whether the shot shows the true motion, and not a run that is blowing up.
    pub is_sound: bool,
    pub points: Vec<Vec3f>,
    /// What colours each node. NaN leaves it plain, and [`SCENERY`] grey.
    pub values: Vec<f32>,
    pub triangles: Vec<[u32; 3]>,
    pub lines: Vec<[u32; 2]>,
}

impl Shot {
    /// The points of the obstacles if `is_scenery`, or else those of the bodies.
    pub fn points_of(&self, is_scenery: bool) -> impl Iterator<Item = Vec3f> {
        self.points
            .iter()
            .zip(&self.values)
            .filter(move |(_, value)| (**value == SCENERY) == is_scenery)
            .map(|(point, _)| *point)
    }

    pub fn to_bytes(&self, is_first: bool, has_cells: bool) -> Vec<u8> {
        let (triangles, lines) =
            if has_cells { (&self.triangles[..], &self.lines[..]) } else { Default::default() };
        let counts =
            [self.is_sound.into(), self.points.len(), triangles.len(), lines.len()].map(|count| count as u32);
        let nodes = self
            .points
            .iter()
            .zip(&self.values)
            .flat_map(|(point, &value)| [point.x, point.y, point.z, value]);
        let cells = triangles.as_flattened().iter().chain(lines.as_flattened()).copied();
        let words = counts.into_iter().chain(nodes.map(f32::to_bits)).chain(cells);
        let start = HEADER.iter().copied().filter(|_| is_first).chain(self.time.to_le_bytes());
        start.chain(words.flat_map(u32::to_le_bytes)).collect()
    }
}

/// A run of words in the file.
#[derive(Clone, Copy, Default)]
struct Words {
    start: u64,
    count: u64,
}

impl Words {
    fn followed_by(self, count: u64) -> Self {
        Self { start: self.start + 4 * self.count, count }
    }

    fn read(self, mut file: &File) -> io::Result<Vec<u32>> {
        let mut bytes = vec![0; 4 * self.count as usize];
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
    }
}

/// Where a shot is in the file.
struct ShotIndex {
    time: f64,
    is_sound: bool,
    nodes: Words,
    cells: [Words; 2],
}

/// One run, in one panel of a video.
pub struct Take {
    path: PathBuf,
    entries: Vec<ShotIndex>,
    pub caption: String,
    /// A status to show from the take's last shot on. It is empty for a run that completed.
    pub ending: String,
}

fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::in_file(path, format!("cannot read it: {error}"))
}

fn index(mut file: &File) -> io::Result<Vec<ShotIndex>> {
    let (length, mut header, mut entries) = (file.metadata()?.len(), [0; HEADER.len()], Vec::new());
    file.read_exact(&mut header)?;
    let (mut start, mut cells) = (HEADER.len() as u64, [Words::default(); 2]);
    while header == HEADER && start < length {
        let head = Words { start, count: SHOT_HEADER / 4 };
        let numbers: Vec<u64> = head.read(file)?.into_iter().map(u64::from).collect();
        let nodes = head.followed_by(4 * numbers[3]);
        let triangles = nodes.followed_by(3 * numbers[4]);
        let lines = triangles.followed_by(2 * numbers[5]);
        if triangles.count + lines.count > 0 {
            cells = [triangles, lines];
        }
        entries.push(ShotIndex {
            time: f64::from_bits(numbers[0] | numbers[1] << 32),
            is_sound: numbers[2] != 0,
            nodes,
            cells,
        });
        start = lines.followed_by(0).start;
    }
    if entries.is_empty() || start != length {
        Err(io::Error::other("it does not hold whole frames"))
    } else {
        Ok(entries)
    }
}

impl Take {
    pub fn open(path: &Path, caption: &str, ending: &str) -> Result<Self> {
        let entries = File::open(path).and_then(|file| index(&file)).map_err(cannot_read(path))?;
        Ok(Self { path: path.to_owned(), entries, caption: caption.to_owned(), ending: ending.to_owned() })
    }

    pub fn shots(&self) -> usize {
        self.entries.len()
    }

    pub fn shot(&self, index: usize) -> Result<Shot> {
        let ShotIndex { time, is_sound, nodes, cells } = self.entries[index];
        let read = || {
            let file = File::open(&self.path)?;
            let (nodes, triangles, lines) =
                (nodes.read(&file)?, cells[0].read(&file)?, cells[1].read(&file)?);
            if triangles.iter().chain(&lines).any(|&node| node as usize >= nodes.len() / 4) {
                return Err(io::Error::other("it is damaged"));
            }
            let nodes = nodes.as_chunks().0.iter().map(|words: &[u32; 4]| words.map(f32::from_bits));
            let (points, values) = nodes.map(|[x, y, z, value]| (Vec3f::new(x, y, z), value)).unzip();
            Ok(Shot {
                time,
                is_sound,
                points,
                values,
                triangles: triangles.as_chunks().0.into(),
                lines: lines.as_chunks().0.into(),
            })
        };
        read().map_err(cannot_read(&self.path))
    }
}
