//! The two studies of a linkage, and what they share.

mod check;
mod design;
mod design_figures;
mod kinematics;
mod problem;
mod sketch;

pub use check::check_linkage;
pub use design::{DESIGN, DesignKeys};
pub use kinematics::KINEMATICS;

use super::Job;
use crate::error::Result;
use crate::format::{counted, short};
use crate::linkage::{Assembly, Freedom};
use crate::report::video;
use crate::results::Folder;
use sketch::Sketch;

/// In degrees. A fixed angle that is nearer than this to the drawing is only rounded.
const NOTICEABLE: f64 = 0.01;

/// Checks the options, and returns the linkage as drawn.
fn prepare(job: &mut Job) -> Result<Assembly> {
    job.options.refuse_resuming()?;
    let assembly = job.linkage.as_ref().expect("these studies need one").0.clone();
    for (index, turn) in assembly
        .mechanism
        .misalignments()
        .enumerate()
        .filter(|(_, turn)| turn.abs().to_degrees() > NOTICEABLE)
    {
        let (key, turn) = (key(&assembly, &format!("angles.{index}")), short(turn.to_degrees()));
        job.warn(format!("{key}: it is {turn}° from the drawing, so the linkage is first moved to it"));
    }
    Ok(assembly)
}

fn freedom(job: &mut Job, start: &Assembly) -> Freedom {
    let freedom = start.freedom();
    if freedom.is_singular {
        job.warn(format!(
            "{}: it is drawn where two branches meet, so it may take either; draw it a little further round",
            key(start, "points")
        ));
    }
    freedom
}

fn key(assembly: &Assembly, field: &str) -> String {
    format!("linkage.{}.{field}", assembly.mechanism.drawing.name)
}

fn describe(Freedom { mobility, redundancy, .. }: Freedom) -> String {
    let redundant = if redundancy > 0 {
        format!(", with {}", counted(redundancy, "redundant equation"))
    } else {
        String::new()
    };
    format!("Its mobility is {mobility}{redundant}.")
}

const UNALIGNED: &str =
    "It cannot be assembled: its joints do not let it move from the drawing to its fixed `angles`.";

fn video_files(job: &Job) -> &'static [&'static str] {
    if job.spec.output.video().is_some() { &video::FILES } else { &[] }
}

fn film(job: &Job, sketch: &Sketch, folder: &mut Folder) -> Result<()> {
    let Some(video) = job.spec.output.video() else { return Ok(()) };
    let (size, progress) = ([0, 1].map(|side| video.size[side].0 as usize), job.progress("pictures", 1));
    let scene = |index: usize| sketch.picture(index, size[1] as f64 / size[0] as f64);
    let files = video::animate(sketch.pictures(), size, video.fps.0, &scene, &|done, total| {
        progress.set(done, total)
    })?;
    for (name, bytes) in video::FILES.into_iter().zip(files) {
        folder.write(name, bytes)?;
    }
    Ok(())
}
