//! The frames of a simulation: files for other programs, and the reel that its video is made from.

use super::obstacle_frames::obstacle_frame;
use super::{View, scenery};
use crate::config::{Coloring, FrameFormat, OutputTable, Video};
use crate::contact::obstacle_names;
use crate::error::Result;
use crate::report::video::{self, Film, Shot, Take};
use crate::results::Folder;
use crate::scene::Scene;
use crate::sim::Simulation;
use crate::study::Job;
use std::path::Path;

/// Lists the VTU frames, for ParaView.
pub const INDEX: &str = "frames.pvd";
const INDEX_HEADER: &str =
    "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n";
const INDEX_TRAILER: &str = "</Collection>\n</VTKFile>\n";

pub const REEL: &str = "video.reel";

/// The folders of the bodies' frames, and of the obstacles'.
const BODIES: &str = "frames";
const OBSTACLES: &str = "obstacles";

/// A state that has gained more than this multiple of the energy supplied is not framed by the camera.
const SOUND_GAIN: f64 = 3.0;

pub struct Frames {
    /// The steps between frames.
    every: u64,
    /// The frames so far.
    count: usize,
    /// With one view of everything for VTU, or one of each body for OBJ.
    files: Option<(FrameFormat, Vec<View>)>,
    has_obstacles: bool,
    reel: Option<(View, Coloring)>,
    /// The DOFs of the scene that the views are for.
    dofs: usize,
    /// The text that is not yet in the index.
    unindexed: String,
}

fn steps_between(output: &OutputTable) -> u64 {
    output.every.map_or(1, |every| every.0)
}

fn has_obstacles(scene: &Scene) -> bool {
    obstacle_names(&scene.model).next().is_some()
}

fn views(scene: &Scene, format: FrameFormat) -> Vec<View> {
    match format {
        FrameFormat::Vtu => vec![View::whole(scene)],
        FrameFormat::Obj => scene.bodies.chunks(1).map(|body| View::surface(scene, body)).collect(),
    }
}

fn file_name(frame: usize, format: FrameFormat) -> String {
    format!("frame-{frame:05}.{}", if format == FrameFormat::Vtu { "vtu" } else { "obj" })
}

fn frame_number(name: &str) -> Option<u64> {
    let (number, extension) = name.strip_prefix("frame-")?.split_once('.')?;
    if ["vtu", "obj"].contains(&extension) { number.parse().ok() } else { None }
}

/// For a run that writes the `files` into `results`: unless it has frames of its own, those of an earlier run go when
/// that begins.
pub fn claim_stale_frames(files: &[&str], results: &mut Folder) -> Result<()> {
    if files.contains(&INDEX) {
        return Ok(());
    }
    [BODIES, OBSTACLES].into_iter().try_for_each(|folder| claim_unused(folder, results))
}

fn claim_unused(folder: &str, results: &mut Folder) -> Result<()> {
    if !Folder::is_at(&results.path(folder)) {
        return Ok(());
    }
    results.claim_subfolder(folder, &[], &|name| frame_number(name).is_some())
}

impl Frames {
    /// Claims the folders of frames within `results`, if the job writes any. Those of an earlier run go when that begins,
    /// but for those up to the step that this one is `resumed_from`.
    pub fn claim(job: &Job, resumed_from: Option<u64>, results: &mut Folder) -> Result<()> {
        let output = &job.spec.output;
        if output.frames.is_none() {
            return Ok(());
        }
        let kept = resumed_from.map_or(0, |step| step / steps_between(output) + 1);
        let is_stale = |name: &str| frame_number(name).is_some_and(|frame| frame >= kept);
        let mut claim = |folder: &str| {
            let entries = std::fs::read_dir(results.path(folder)).into_iter().flatten().flatten();
            let present = entries.filter_map(|entry| entry.file_name().into_string().ok());
            results.claim_subfolder(
                folder,
                &present.filter(|name| is_stale(name)).collect::<Vec<_>>(),
                &is_stale,
            )
        };
        claim(BODIES)?;
        if has_obstacles(&job.scene) { claim(OBSTACLES) } else { claim_unused(OBSTACLES, results) }
    }

    pub fn new(scene: &Scene, output: &OutputTable) -> Self {
        Self {
            every: steps_between(output),
            count: 0,
            files: output.frames.map(|format| (format, views(scene, format))),
            has_obstacles: has_obstacles(scene),
            reel: output.video().map(|video| (View::surface(scene, &scene.bodies), video.color)),
            dofs: scene.model.dofs(),
            unindexed: String::new(),
        }
    }

    pub fn is_due(&self, step: u64) -> bool {
        step.is_multiple_of(self.every)
    }

    pub fn has_reel(&self) -> bool {
        self.reel.is_some()
    }

    /// Makes the views again, if cracks have added nodes.
    fn follow(&mut self, scene: &Scene) {
        if self.dofs == scene.model.dofs() {
            return;
        }
        self.dofs = scene.model.dofs();
        if let Some((format, own)) = &mut self.files {
            *own = views(scene, *format);
        }
        if let Some((view, _)) = &mut self.reel {
            *view = View::surface(scene, &scene.bodies);
        }
    }

    /// Writes the next frame. `results` is the results folder.
    pub fn record(&mut self, simulation: &Simulation, results: &mut Folder) -> Result<()> {
        let (scene, state) = (simulation.scene(), &simulation.state);
        self.follow(scene);
        if let Some((format, views)) = &mut self.files {
            let text = match format {
                FrameFormat::Vtu => {
                    views[0].vtu_at(scene, simulation.observation(), &simulation.ledger.exchange)
                }
                FrameFormat::Obj => {
                    let mut text = format!("# time {:?}\n", state.time);
                    let mut earlier = 0;
                    for (view, body) in views.iter_mut().zip(scene.bodies.iter()) {
                        text += &view.displaced(scene, &state.displacement).to_obj(body.name(), earlier);
                        earlier += view.node_count();
                    }
                    text
                }
            };
            let name = file_name(self.count, *format);
            results.subfolder(BODIES)?.write(&name, text)?;
            if self.has_obstacles {
                results.subfolder(OBSTACLES)?.write(&name, obstacle_frame(&scene.model, state, *format))?;
            }
        }
        if let Some((view, coloring)) = &mut self.reel {
            let is_first = self.count == 0;
            let shot = shot(simulation, view, *coloring, is_first);
            results.write(REEL, shot.to_bytes(is_first, is_first || simulation.is_cracked()))?;
        }
        self.list(state.time, results);
        Ok(())
    }

    /// Counts a frame at `time` whose files have been written, by this run or by the one that it resumes.
    pub fn list(&mut self, time: f64, results: &Folder) {
        if let Some((format @ FrameFormat::Vtu, _)) = self.files {
            if self.count == 0 {
                self.unindexed += INDEX_HEADER;
            }
            let name = file_name(self.count, format);
            self.unindexed += &format!("<DataSet timestep=\"{time:?}\" file=\"{BODIES}/{name}\"/>\n");
            // The frames of an earlier release have no obstacles.
            if self.has_obstacles && results.path(OBSTACLES).join(&name).exists() {
                self.unindexed +=
                    &format!("<DataSet timestep=\"{time:?}\" part=\"1\" file=\"{OBSTACLES}/{name}\"/>\n");
            }
        }
        self.count += 1;
    }

    /// Appends the latest frames to the index.
    pub fn save_index(&mut self, results: &mut Folder) -> Result<()> {
        if self.unindexed.is_empty() {
            return Ok(());
        }
        results.write_before_trailer(
            INDEX,
            std::mem::take(&mut self.unindexed).as_bytes(),
            INDEX_TRAILER.as_bytes(),
        )
    }
}

/// The surfaces of `view` and the obstacles, as one picture of the video shows them.
fn shot(simulation: &Simulation, view: &mut View, coloring: Coloring, is_first: bool) -> Shot {
    let (scene, state) = (simulation.scene(), &simulation.state);
    let (scenery, nodes) = (scenery(scene, state), view.node_count() as u32);
    let field = view.field(scene, simulation.observation(), coloring).into_iter().map(|value| value as f32);
    let values = field.chain(scenery.points.iter().map(|_| video::SCENERY)).collect();
    let cells = view.displaced(scene, &state.displacement);
    // From a node of the scene, so that single precision is enough however far that is from the origin.
    let points = cells
        .points
        .iter()
        .chain(&scenery.points)
        .map(|point| (point - scene.model.nodes.rest[0]).cast())
        .collect();
    let (mut triangles, mut lines) = (cells.triangles.clone(), cells.lines.clone());
    triangles.extend(scenery.triangles.iter().map(|face| face.map(|point| nodes + point)));
    lines.extend(scenery.lines.iter().map(|line| line.map(|point| nodes + point)));
    let is_sound = is_first || scene.is_static || simulation.ledger.gain() < SOUND_GAIN;
    Shot { time: state.time, is_sound, points, values, triangles, lines }
}

/// Renders the reels in some folders side by side, each with its caption and what to add once it has ended.
pub fn film(job: &Job, video: &Video, reels: &[(&Path, String, &str)], results: &mut Folder) -> Result<()> {
    let takes = reels.iter().map(|(folder, caption, ending)| Take::open(&folder.join(REEL), caption, ending));
    let legend = match video.color {
        Coloring::Displacement => "displacement (m)",
        Coloring::Velocity => "speed (m/s)",
        Coloring::Stress => "von Mises stress (Pa)",
        Coloring::VolumeRatio => "volume ratio J",
        Coloring::PlasticStrain => "plastic strain",
        Coloring::Strain => "strain of edges",
        Coloring::None => "",
    };
    let film = Film {
        takes: takes.collect::<Result<_>>()?,
        size: [0, 1].map(|side| video.size[side].0 as usize),
        fps: video.fps.0,
        legend,
    };
    let progress = job.progress("pictures", 1);
    let files = film.render(&|done, total| progress.set(done, total))?;
    video::FILES.into_iter().zip(files).try_for_each(|(name, bytes)| results.write(name, bytes))
}
