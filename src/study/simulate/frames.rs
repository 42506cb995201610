//! The frames of a simulation: files for other programs, and the reel that its video is made from.

use super::geometry::View;
use super::scenery::scenery;
use crate::error::Result;
use crate::output::Folder;
use crate::scene::{Coloring, FrameFormat, Scene, Video};
use crate::simulation::Simulation;
use crate::study::Job;
use crate::video::{self, Film, Shot, Take};
use std::path::Path;

pub const INDEX: &str = "frames.pvd";
pub const REEL: &str = "video.reel";
const FOLDER: &str = "frames";

/// A state that has gained more than this multiple of the energy supplied is not framed by the camera.
const SOUND_GAIN: f64 = 3.0;

pub struct Frames {
    pub every: u64,
    /// With one view of everything for VTU, or one of each body for OBJ.
    files: Option<(FrameFormat, Folder, Vec<View>)>,
    reel: Option<(View, Coloring)>,
    /// Of the scene that the views are for.
    unknowns: usize,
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

fn frame_number(name: &str) -> Option<usize> {
    name.strip_prefix("frame-")?
        .split_once('.')
        .filter(|(_, ending)| ["vtu", "obj"].contains(ending))?
        .0
        .parse()
        .ok()
}

impl Frames {
    /// Claims the folder of frames, and removes those of an earlier run but for the first `kept`.
    pub fn open(job: &Job, kept: usize) -> Result<Self> {
        let (scene, output, path) = (&job.scene, &job.spec.output, job.out.join(FOLDER));
        let is_stale = |name: &str| frame_number(name).is_some_and(|frame| frame >= kept);
        let present = std::fs::read_dir(&path)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let planned: Vec<String> = present.filter(|name| is_stale(name) && output.frames.is_some()).collect();
        let folder = (output.frames.is_some() || Folder::is_at(&path))
            .then(|| Folder::open(&path, &planned, is_stale))
            .transpose()?;
        let files = output.frames.zip(folder).map(|(format, folder)| (format, folder, views(scene, format)));
        let reel = output.video().map(|video| (View::surface(scene, &scene.bodies), video.color));
        Ok(Self {
            every: output.every.map_or(1, |every| every.0),
            files,
            reel,
            unknowns: scene.model.unknowns(),
        })
    }

    /// Makes the views again, if cracks have added nodes.
    fn follow(&mut self, scene: &Scene) {
        if std::mem::replace(&mut self.unknowns, scene.model.unknowns()) != scene.model.unknowns() {
            self.files.iter_mut().for_each(|(format, _, own)| *own = views(scene, *format));
            self.reel.iter_mut().for_each(|(view, _)| *view = View::surface(scene, &scene.bodies));
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.files.is_some() || self.reel.is_some()
    }

    pub fn has_reel(&self) -> bool {
        self.reel.is_some()
    }

    /// Writes the frame numbered `frame`. `results` is the results folder.
    pub fn record(&mut self, frame: usize, simulation: &Simulation, results: &mut Folder) -> Result<()> {
        let (scene, state) = (simulation.scene(), &simulation.state);
        self.follow(scene);
        if let Some((format, folder, views)) = &mut self.files {
            let mut text = if *format == FrameFormat::Obj {
                format!("# time {:?}\n", state.time)
            } else {
                String::new()
            };
            let mut earlier = 0;
            for (view, body) in views.iter_mut().zip(&scene.bodies) {
                text += &if *format == FrameFormat::Vtu {
                    view.vtu_at(scene, state)
                } else {
                    view.at(scene, state).to_obj(&body.name, earlier)
                };
                earlier += view.nodes();
            }
            folder.write(&file_name(frame, *format), text)?;
        }
        let Some((view, coloring)) = &mut self.reel else { return Ok(()) };
        let (scenery, nodes) = (scenery(scene, state), view.nodes() as u32);
        let field = view.field(scene, state, *coloring).into_iter().map(|value| value as f32);
        let values = field.chain(scenery.points.iter().map(|_| video::SCENERY)).collect();
        // From a node of the scene, so that single precision is enough however far that is from the origin.
        let points = view
            .at(scene, state)
            .points
            .iter()
            .chain(&scenery.points)
            .map(|point| (point - scene.model.nodes.rest[0]).cast())
            .collect();
        let is_sound = frame == 0 || scene.is_static || simulation.ledger.gain() < SOUND_GAIN;
        let (mut triangles, mut lines) = (view.cells().triangles.clone(), view.cells().lines.clone());
        triangles.extend(scenery.triangles.iter().map(|face| face.map(|point| nodes + point)));
        lines.extend(scenery.lines.iter().map(|line| line.map(|point| nodes + point)));
        let shot = Shot { time: state.time, is_sound, points, values, triangles, lines };
        results.write(REEL, shot.to_bytes(frame == 0, frame == 0 || simulation.is_cracked()))
    }

    /// Lists the VTU frames so far, for ParaView.
    pub fn write_index(&self, times: &[f64], results: &mut Folder) -> Result<()> {
        let Some((format @ FrameFormat::Vtu, ..)) = &self.files else { return Ok(()) };
        let entry = |(frame, time): (usize, &f64)| {
            format!("<DataSet timestep=\"{time:?}\" file=\"{FOLDER}/{}\"/>\n", file_name(frame, *format))
        };
        let entries: String = times.iter().enumerate().map(entry).collect();
        results.replace(INDEX, format!("<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n<Collection>\n{entries}</Collection>\n</VTKFile>\n"))
    }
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
