//! What a key is about, and which of those aspects each sort of run reads.

use crate::config::Spec;

/// What a key is about.
#[derive(Clone, Copy)]
pub enum Aspect {
    /// The file as a whole, and its study.
    Experiment,
    /// The shape, the mass and the stiffness of the bodies, and where they are pinned.
    Body,
    /// The shape and the velocity at time 0.
    Start,
    Damping,
    /// What acts only at a finite strain, such as plasticity.
    FiniteStrain,
    /// Cracks and tears.
    Breaking,
    Loading,
    /// The motion of a pin.
    Driving,
    /// The time at which a pin lets go.
    Release,
    Contact,
    Probe,
    /// The `[time]` table as a whole.
    Time,
    /// The integrator and its steps.
    Stepping,
    StaticStart,
    Scheme,
    Solver,
    /// What a run writes of its states, but for a video.
    Frames,
    Video,
}

/// What each run of a study does.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// It steps the bodies through time.
    Motion,
    Equilibria,
    Modes,
    /// It trains a network on loads of its own.
    Training,
    /// It steps the scalar test equation.
    Oscillator,
    Linkage,
}

impl Work {
    /// Why it does not read the keys of an `aspect`, if it does not. No arm is a wildcard, so that a new aspect or a
    /// new sort of work does not compile until it has been paired with each of the others.
    pub(super) fn reason_to_skip(self, aspect: Aspect, spec: &Spec) -> Option<&'static str> {
        use Aspect::{
            Body, Breaking, Contact, Damping, Driving, Experiment, FiniteStrain, Frames, Loading, Probe,
            Release, Scheme, Solver, Start, StaticStart, Stepping, Time, Video,
        };
        match self {
            Self::Motion => match aspect {
                Experiment | Body | Start | Damping | FiniteStrain | Breaking | Loading | Driving
                | Release => None,
                Contact | Probe | Time | Stepping | StaticStart | Scheme | Solver | Frames | Video => None,
            },
            Self::Equilibria => match aspect {
                Experiment | Body | FiniteStrain | Breaking | Loading | Driving | Release | Contact => None,
                Probe | Time | Solver | Frames | Video => None,
                Start | Damping => Some("nothing moves in an equilibrium"),
                Stepping | StaticStart | Scheme => {
                    Some("a static study takes its own steps of load, and none in time")
                }
            },
            Self::Modes => match aspect {
                Experiment | Body | Release | Time | StaticStart => None,
                FiniteStrain | Breaking | Loading | Driving | Contact | Solver => spec
                    .time
                    .start
                    .is_none()
                    .then_some("modes are of the unloaded rest shape, unless time.start = \"static\""),
                Start => Some("modes are vibrations about a state of rest, with no start and no spin"),
                Damping => Some("modes are undamped"),
                Stepping | Scheme => Some("modes take no steps"),
                Probe | Frames | Video => Some("modes have no history to record"),
            },
            Self::Training => match aspect {
                Experiment | Body | Damping | FiniteStrain | Solver => None,
                Start | Breaking | Loading | Driving | Release | Contact | Probe => {
                    Some("training applies loads of its own to each solid at rest")
                }
                Time | Stepping | StaticStart | Scheme => Some("training takes steps of its own"),
                Frames | Video => Some("training has no history to record"),
            },
            Self::Oscillator => match aspect {
                Experiment | Scheme => None,
                Body | Start | Damping | FiniteStrain | Breaking | Loading | Driving | Release | Contact
                | Probe | Time | Stepping | StaticStart | Solver | Frames | Video => {
                    Some("this study steps an oscillator of its own, by each of study.integrators")
                }
            },
            Self::Linkage => match aspect {
                Experiment | Video => None,
                Body | Start | Damping | FiniteStrain | Breaking | Loading | Driving | Release | Contact
                | Probe | Time | Stepping | StaticStart | Scheme | Solver => {
                    Some("a linkage has no mass, no time and a solver of its own")
                }
                Frames => Some("of [output], a linkage has only a video with its `size` and `fps`"),
            },
        }
    }
}
