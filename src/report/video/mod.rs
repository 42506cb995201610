//! Videos of triangles and lines, with one run in each panel.

mod camera;
mod encode;
mod flat;
mod level;
mod picture;
mod reel;
mod render;

pub use camera::faces_viewer;
pub use flat::animate;
pub use reel::{SCENERY, Shot, Take};

use crate::error::{Error, Result};
use crate::format::short;
use crate::machine::copies_that_fit;
use crate::math::parallel;
use camera::{Camera, Extent};
use picture::{INK, Picture, Rgb};
use render::Renderer;

pub type Vec3f = nalgebra::Vector3<f32>;

pub const FILES: [&str; 3] = ["video.mp4", "video.gif", "contact-sheet.png"];

/// The GIF and the contact sheet have at most so many pictures, this wide.
const GIF_PICTURES: usize = 50;
const SHEET_PICTURES: usize = 12;
const SMALL_WIDTH: usize = 480;

/// What a picture takes while it is drawn, with some to spare.
const BYTES_PER_PIXEL: f64 = 100.0;

const ALARM: Rgb = Rgb::new(0.75, 0.2, 0.0);

pub struct Film<'a> {
    pub takes: Vec<Take>,
    pub size: [usize; 2],
    pub fps: f64,
    /// The name of the field that colours the bodies. If it is empty, there is no legend.
    pub legend: &'a str,
}

/// At most `most` of the numbers below `count`, evenly spread from the first to the last.
fn spread(count: usize, most: usize) -> Vec<usize> {
    let picked = count.min(most);
    (0..picked).map(|index| index * (count - 1) / (picked - 1).max(1)).collect()
}

/// The contents of [`FILES`], for this `count` of pictures.
fn record(
    count: usize,
    size: [usize; 2],
    fps: f64,
    picture: &(dyn Fn(usize) -> Result<Picture> + Sync),
    on_progress: &dyn Fn(u64, u64),
) -> Result<[Vec<u8>; 3]> {
    let failed = |error| Error::new(FILES[0], format!("cannot encode it: {error}"));
    let picks = [GIF_PICTURES, SHEET_PICTURES].map(|most| spread(count, most));
    let batch =
        copies_that_fit(BYTES_PER_PIXEL * (size[0] * size[1]) as f64).min(2 * rayon::current_num_threads());
    let mut small = [Vec::new(), Vec::new()];
    let mut mp4 = encode::Mp4::new(size, fps).map_err(failed)?;
    for first in (0..count).step_by(batch) {
        let pictures = parallel::map(first..count.min(first + batch), picture);
        for (index, picture) in (first..).zip(pictures) {
            let picture = picture?;
            mp4.push(&picture).map_err(failed)?;
            for (kept, picks) in small.iter_mut().zip(&picks) {
                if picks.contains(&index) {
                    kept.push(picture.shrunk(SMALL_WIDTH));
                }
            }
            on_progress(index as u64 + 1, count as u64);
        }
    }
    let bytes = mp4.finish().map_err(failed)?;
    let gif = encode::gif(&small[0], count as f64 / fps / small[0].len() as f64).map_err(failed)?;
    Ok([bytes, gif, encode::contact_sheet(&small[1])])
}

impl Film<'_> {
    /// The contents of [`FILES`]. `on_progress` hears the pictures done and the total.
    pub fn render(&self, on_progress: &dyn Fn(u64, u64)) -> Result<[Vec<u8>; 3]> {
        let (renderer, range, times) = self.frame_motion()?;
        // The take that gets furthest sets the times. A take that has ended stays on its last shot.
        let timeline = times
            .iter()
            .max_by(|a, b| (a.last(), a.len()).partial_cmp(&(b.last(), b.len())).expect("times are finite"))
            .expect("a film has a take");
        let picture = |index: usize| self.picture(&renderer, range, &times, timeline[index]);
        record(timeline.len(), self.size, self.fps, &picture, on_progress)
    }

    fn text_size(&self) -> f32 {
        (self.size[1].min(self.size[0]) as f32 / 28.0).max(7.0)
    }

    /// The columns of panels, and the size of each. The legend has a strip below them.
    fn grid(&self) -> (usize, [usize; 2]) {
        let count = self.takes.len();
        let columns = if count <= 3 { count } else { (count as f64).sqrt().ceil() as usize };
        let strip = if self.legend.is_empty() { 0 } else { (2.0 * self.text_size()) as usize };
        (columns, [self.size[0] / columns, (self.size[1] - strip) / count.div_ceil(columns)])
    }

    /// Frames the sound shots and their shadows. Also returns the range of their values, and each take's times.
    fn frame_motion(&self) -> Result<(Renderer, [f32; 2], Vec<Vec<f64>>)> {
        let (mut world, mut range, mut times) =
            (Extent::EMPTY, [f32::MAX, f32::MIN], vec![Vec::new(); self.takes.len()]);
        self.visit_shots(|take, shot| {
            times[take].push(shot.time);
            if shot.is_sound {
                world = shot.points_of(false).fold(world, Extent::with);
                range = shot
                    .values
                    .iter()
                    .filter(|value| value.is_finite())
                    .fold(range, |[low, high], &value| [low.min(value), high.max(value)]);
            }
        })?;
        // An obstacle may be huge, so only its parts near the motion are framed.
        let motion = world;
        let near =
            |shot: &Shot| shot.points_of(true).filter(|&point| motion.is_near(point)).collect::<Vec<_>>();
        self.visit_shots(|_, shot| {
            world = near(&shot).into_iter().filter(|_| shot.is_sound).fold(world, Extent::with)
        })?;
        let (camera, mut seen) = (Camera::new(world), Extent::EMPTY);
        self.visit_shots(|_, shot| {
            let bodies = shot.points_of(false).flat_map(|point| [point, camera.shadow(point)]);
            let points = bodies.chain(near(&shot)).filter(|_| shot.is_sound);
            seen = points.map(|point| camera.project(point)).fold(seen, Extent::with);
        })?;
        let range = if range[0] < range[1] { range } else { [0.0, range[1].max(0.0) + 1.0] };
        let size = self.grid().1;
        let caption = (3.0 * self.text_size()).min(0.3 * size[1] as f32);
        let camera = camera.fitted(seen, [0.0, caption], [size[0] as f32, size[1] as f32 - caption]);
        Ok((Renderer::new(camera, range, size), range, times))
    }

    fn visit_shots(&self, mut visit: impl FnMut(usize, Shot)) -> Result<()> {
        for (index, take) in self.takes.iter().enumerate() {
            for shot in 0..take.shots() {
                visit(index, take.shot(shot)?);
            }
        }
        Ok(())
    }

    fn picture(
        &self,
        renderer: &Renderer,
        range: [f32; 2],
        times: &[Vec<f64>],
        time: f64,
    ) -> Result<Picture> {
        let (mut picture, (columns, panel_size), text) =
            (Picture::blank(self.size), self.grid(), self.text_size());
        for (index, (take, times)) in self.takes.iter().zip(times).enumerate() {
            let latest = times.partition_point(|&own| own <= time).saturating_sub(1);
            let mut panel = renderer.draw(&take.shot(latest)?);
            let has_ended = latest + 1 == times.len() && !take.ending.is_empty();
            let clock = if has_ended {
                format!("{} at t = {} s", take.ending, short(times[latest]))
            } else {
                format!("t = {} s", short(times[latest]))
            };
            panel.write(&take.caption, [text, 1.1 * text], text, INK);
            panel.write(&clock, [text, 2.4 * text], text, if has_ended { ALARM } else { INK });
            picture.paste(&panel, [index % columns * panel_size[0], index / columns * panel_size[1]]);
        }
        if !self.legend.is_empty() {
            picture.add_legend(self.legend, range, 0.9 * text);
        }
        Ok(picture)
    }
}
