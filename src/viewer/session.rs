//! The loop that takes the steps, obeys the pages between them, and posts a frame when one is wanted.

use super::ExperimentSource;
use super::command::{Choice, Command};
use super::hub::Hub;
use super::mechanism::Machine;
use super::packet::Packet;
use super::panes::Panes;
use super::saving;
use super::viewed::ViewedExperiment;
use super::world::{Handover, Look, World};
use crate::config::Coloring;
use crate::config::Registry;
use crate::math::Vec3;
use crate::study::Subject;
use serde_json::json;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant, SystemTime};

/// The least time between frames, and the same as a multiple of the time that one takes to make.
const FRAME: Duration = Duration::from_millis(12);
const FRAME_COST_RATIO: u32 = 16;

/// With nothing to do, the loop runs this often. It looks for changes to the file this often.
const IDLE_INTERVAL: Duration = Duration::from_millis(5);
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// In seconds. No step is drawn out for longer to keep to the pace.
const LONGEST_STEP: f64 = 2.0;

/// A run that has fallen behind its pace makes up at most this much.
const MOST_LAG: Duration = Duration::from_millis(50);

/// The most commands between two steps, so that no stream of them stops the run.
const MOST_COMMANDS: usize = 256;

/// When a file was changed, and its length.
type FileStamp = Option<(SystemTime, u64)>;

pub struct Session<'a> {
    source: &'a ExperimentSource<'a>,
    registry: &'a Registry,
    folder: PathBuf,
    hub: &'a Hub,
    commands: Receiver<Command>,
    is_playing: bool,
    pace: f64,
    look: Look,
    /// What is wrong with the file, and what came of the last command.
    error: Option<String>,
    notice: String,
    /// The times so far that the file has been read, that the run has begun, and that it has stepped.
    loads: u64,
    starts: u64,
    steps: u64,
    stamp: FileStamp,
    began: Instant,
    /// Whether the pages have yet to be told of a change of the settings, and of the picture.
    has_news: bool,
    has_moved: bool,
}

/// Why a world ends, and another begins.
enum Restart {
    Reset,
    Change(Box<ViewedExperiment>, Handover),
}

impl<'a> Session<'a> {
    pub fn new(
        source: &'a ExperimentSource,
        registry: &'a Registry,
        folder: PathBuf,
        hub: &'a Hub,
        commands: Receiver<Command>,
    ) -> Self {
        Self {
            stamp: stamp(source),
            source,
            registry,
            folder,
            hub,
            commands,
            is_playing: true,
            pace: 1.0,
            look: Look { color: Coloring::None, is_wireframe: false },
            error: None,
            notice: String::new(),
            loads: 0,
            starts: 0,
            steps: 0,
            began: Instant::now(),
            has_news: true,
            has_moved: true,
        }
    }

    pub fn run(mut self, mut viewed: ViewedExperiment) -> ! {
        let mut handover = Handover::default();
        self.look.color = first_color(&viewed);
        loop {
            self.starts += u64::from(handover.0.is_empty());
            self.has_news = true;
            self.has_moved = true;
            let restart = match &viewed.panes[0].subject {
                Subject::Bodies(_) => self.play(&viewed, &mut Panes::new(viewed.dynamics(), &handover)),
                Subject::Linkage(setup) => self.play(&viewed, &mut Machine::new(setup)),
            };
            match restart {
                Restart::Reset => handover.0.clear(),
                Restart::Change(next, carried) => {
                    viewed = *next;
                    handover = carried;
                }
            }
        }
    }

    /// It takes steps only while some page is there to see them.
    fn play(&mut self, viewed: &ViewedExperiment, world: &mut dyn World) -> Restart {
        let [mut step_due, mut frame_due, mut look_due] = [Instant::now(); 3];
        loop {
            if std::mem::take(&mut self.has_news) {
                self.hub.post_settings(self.settings(viewed));
            }
            let now = Instant::now();
            if self.has_moved && now >= frame_due && self.hub.is_wanted.load(Ordering::Relaxed) {
                self.post_frame(world);
                frame_due = now + FRAME.max(FRAME_COST_RATIO * now.elapsed());
            }
            if now >= look_due {
                look_due = now + WATCH_INTERVAL;
                if let Some(next) = self.reload(viewed) {
                    return Restart::Change(next.into(), Handover::default());
                }
            }
            let is_running = self.is_playing && self.hub.pages.load(Ordering::Relaxed) > 0;
            let wait = match (is_running && now >= step_due).then(|| self.step(world)).flatten() {
                Some(dt) => {
                    let drawn_out = if self.pace > 0.0 { (dt / self.pace).min(LONGEST_STEP) } else { 0.0 };
                    step_due = step_due.max(now.checked_sub(MOST_LAG).unwrap_or(now))
                        + Duration::from_secs_f64(drawn_out);
                    Duration::ZERO
                }
                None => step_due.checked_duration_since(now).unwrap_or(IDLE_INTERVAL).min(IDLE_INTERVAL),
            };
            if let Some(restart) = self.obey_all(viewed, world, wait) {
                return restart;
            }
        }
    }

    fn step(&mut self, world: &mut dyn World) -> Option<f64> {
        let dt = world.advance()?;
        self.steps += 1;
        self.has_moved = true;
        Some(dt)
    }

    /// Of several choices, or several drags in a row, only the last counts.
    fn obey_all(
        &mut self,
        viewed: &ViewedExperiment,
        world: &mut dyn World,
        wait: Duration,
    ) -> Option<Restart> {
        let first = self.commands.recv_timeout(wait).ok()?;
        let mut commands = [first]
            .into_iter()
            .chain(self.commands.try_iter().take(MOST_COMMANDS))
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        let (mut chosen, mut is_reset) = (None, false);
        while let Some(command) = commands.next() {
            match command {
                Command::Choose { choice } => chosen = Some(choice),
                Command::Reset => is_reset = true,
                Command::Drag { .. } if matches!(commands.peek(), Some(Command::Drag { .. })) => {}
                command => self.obey(viewed, world, command),
            }
        }
        match chosen.and_then(|choice| self.choose(viewed, world, choice)) {
            Some((next, _)) if is_reset => Some(Restart::Change(next.into(), Handover::default())),
            Some((next, handover)) => Some(Restart::Change(next.into(), handover)),
            None => is_reset.then_some(Restart::Reset),
        }
    }

    fn obey(&mut self, viewed: &ViewedExperiment, world: &mut dyn World, command: Command) {
        self.has_moved = true;
        self.has_news |= !matches!(
            command,
            Command::Grab(_) | Command::Drag { .. } | Command::Release | Command::Poke { .. }
        );
        let report = |written: crate::error::Result<PathBuf>| {
            written.map_or_else(|error| error.to_string(), |path| format!("Wrote {}.", path.display()))
        };
        match command {
            Command::Play { playing } => self.is_playing = playing,
            Command::Step => {
                self.is_playing = false;
                self.step(world);
            }
            Command::Pace { pace } => self.pace = pace,
            Command::Color { color } => self.look.color = color,
            Command::Wireframe { wireframe } => self.look.is_wireframe = wireframe,
            Command::Save => self.notice = report(saving::save(&self.folder, viewed, world)),
            Command::Bake => self.notice = report(saving::bake(&self.folder, world)),
            Command::Grab(spot) => world.grab(spot),
            Command::Drag { offset } => world.drag(offset.into()),
            Command::Release => world.release(),
            Command::Poke { spot, direction } => {
                world.poke(spot, Vec3::from(direction).try_normalize(0.0).unwrap_or_default())
            }
            Command::Resize { length, factor } => {
                self.notice = world.resize(length, factor).err().unwrap_or_default()
            }
            Command::Ready | Command::Reset | Command::Choose { .. } => {}
        }
    }

    /// A choice that cannot be built leaves the run as it is.
    fn choose(
        &mut self,
        viewed: &ViewedExperiment,
        world: &dyn World,
        choice: Choice,
    ) -> Option<(ViewedExperiment, Handover)> {
        self.has_news = true;
        self.notice.clear();
        viewed.choice.as_ref()?;
        let next = viewed.with(choice).map_err(|error| self.notice = error.to_string()).ok()?;
        let mut handover = world.handover();
        let is_unsuited = |(pane, setup): (usize, &crate::study::Dynamics)| {
            handover.for_pane(pane).is_some_and(|carried| !carried.run.suits(&setup.scene))
        };
        if next.discretizations() != viewed.discretizations() {
            self.notice = "It has started again, since the default element follows the method. With element = \"linear\" the motion goes on.".to_owned();
            handover.0.clear();
        } else if next.dynamics().enumerate().any(is_unsuited) {
            self.notice =
                "It has started again, since the barrier cannot take over bodies that touch.".to_owned();
            handover.0.clear();
        }
        Some((next, handover))
    }

    /// If the file has changed. With an error in it, the run goes on as it was.
    fn reload(&mut self, viewed: &ViewedExperiment) -> Option<ViewedExperiment> {
        let now = stamp(self.source);
        if std::mem::replace(&mut self.stamp, now) == now {
            return None;
        }
        self.has_news = true;
        let next =
            (self.source.load)().and_then(|experiment| ViewedExperiment::open(experiment, self.registry));
        let next = next.map_err(|error| self.error = Some(error.to_string())).ok()?;
        if first_color(&next) != first_color(viewed) {
            self.look.color = first_color(&next);
        }
        self.error = None;
        self.notice = "The file has been read again.".to_owned();
        self.loads += 1;
        Some(next)
    }

    fn post_frame(&mut self, world: &mut dyn World) {
        let mut frame = Packet::default();
        let (panes, shapes): (Vec<_>, _) = world.draw(self.look, &mut frame).into_iter().unzip();
        let header = json!({
            "type": "frame",
            "time": world.time(),
            "steps": self.steps,
            "clock": self.began.elapsed().as_secs_f64(),
            "starts": self.starts,
            "loads": self.loads,
            "color": self.look.color,
            "panes": panes,
        });
        self.hub.post_frame(frame.finish(header), shapes);
        self.has_moved = false;
    }

    fn settings(&self, viewed: &ViewedExperiment) -> String {
        let scene = viewed.dynamics().next().map(|setup| &setup.scene);
        let integrators = scene.into_iter().flat_map(|scene| {
            let built_in = viewed
                .registry
                .integrators
                .iter()
                .filter(|entry| scene.schemes.iter().all(|own| own.name != entry.name));
            built_in
                .chain(&scene.schemes)
                .map(|entry| json!({ "name": entry.name, "refusal": viewed.refusal(entry) }))
        });
        let warnings: indexmap::IndexSet<&String> =
            viewed.panes.iter().flat_map(|pane| &pane.warnings).chain(&viewed.notes).collect();
        let settings = json!({
            "type": "settings",
            "title": viewed.panes[0].spec.title,
            "choice": viewed.choice,
            "integrators": integrators.collect::<Vec<_>>(),
            "playing": self.is_playing,
            "wireframe": self.look.is_wireframe,
            "pace": self.pace,
            "color": self.look.color,
            "warnings": warnings,
            "error": self.error,
            "notice": self.notice,
        });
        settings.to_string()
    }
}

fn stamp(source: &ExperimentSource) -> FileStamp {
    let metadata = source.file?.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// The colouring that shows the most about its bodies.
fn first_color(viewed: &ViewedExperiment) -> Coloring {
    match viewed.dynamics().next().map(|setup| &setup.scene) {
        Some(scene) if scene.model.has_history() => Coloring::PlasticStrain,
        Some(scene) if scene.bodies.reported().stress => Coloring::Stress,
        Some(_) => Coloring::Velocity,
        None => Coloring::None,
    }
}
