//! Signs that the numbers of an experiment are not all in one system of units.
//!
//! The equations hold in any consistent system. So each test looks for what no real body has in the system that
//! gravity implies, and a gravity that is not the Earth's in m/s² is taken for the user's own choice of units.

use crate::bodies::{Body, Context, DataSheet};
use crate::format::short;
use crate::math::Vec3;
use crate::mesh::{MILLIMETRE_HINT, bounds};
use std::ops::RangeInclusive;

/// In m/s².
const EARTH: RangeInclusive<f64> = 9.7..=10.0;
/// In m/s: no solid carries sound faster than diamond.
const FASTEST_SOUND: f64 = 2e4;
/// In kg/m³.
const OSMIUM: f64 = 22_600.0;
/// In kg/m³: what is denser is a metal.
const METAL: f64 = 5000.0;
/// In kg: more than the largest castings and forgings.
const HEAVIEST_PART: f64 = 1e6;
/// A density below this, in kg/m³, is that of no common solid, and is usual in g/cm³.
const LIGHTEST_FOAM: f64 = 10.0;
/// A density below this is not in g/cm³ either.
const LIGHTEST_IN_GRAMS: f64 = 0.1;
/// ρ g L / E: no body stands a strain of this order under its own weight.
const ABSURD_STRAIN: f64 = 100.0;

/// A consistent system in which densities are far below 1.
struct UnitSystem {
    name: &'static str,
    /// The Earth's.
    gravity: f64,
    /// Those of solids, from foam to osmium.
    densities: RangeInclusive<f64>,
    /// The unit of speed, in m/s.
    speed: f64,
}

/// Where two would fit, the earlier is the more likely.
const SYSTEMS: [UnitSystem; 5] = [
    UnitSystem { name: "mm, tonnes and s", gravity: 9810.0, densities: 1e-11..=2.3e-8, speed: 1e-3 },
    UnitSystem { name: "mm, kg and ms", gravity: 0.00981, densities: 1e-8..=2.3e-5, speed: 1.0 },
    UnitSystem { name: "mm, g and ms", gravity: 0.00981, densities: 8e-4..=2.3e-2, speed: 1.0 },
    UnitSystem { name: "inches, lbf and s", gravity: 386.1, densities: 1e-6..=2.2e-3, speed: 0.0254 },
    UnitSystem { name: "µm, kg and s", gravity: 9.81e6, densities: 1e-17..=2.3e-14, speed: 1e-6 },
];

/// What the gravity of an experiment tells of its units.
#[derive(Clone, Copy, PartialEq)]
enum GravityClue {
    /// It is the Earth's in m/s², and it acts.
    Si,
    /// It is zero, or it does not act.
    Absent,
    /// It has another magnitude.
    Own,
}

/// The units of an experiment, as far as they can be told.
pub struct UnitCheck {
    clue: GravityClue,
    /// The magnitude of the gravity that acts.
    gravity: f64,
}

/// The numbers of one material.
struct MaterialScales {
    young: f64,
    density: f64,
    /// √(E/ρ).
    speed: f64,
}

impl MaterialScales {
    fn of(DataSheet { young, density }: DataSheet) -> Self {
        Self { young, density, speed: (young / density).sqrt() }
    }

    /// Whether some solid is this dense in g/cm³.
    fn may_be_in_grams(&self) -> bool {
        1e3 * self.density <= OSMIUM
    }

    /// Whether in SI it is a metal, a ceramic or a hard plastic, of which parts are made, and not concrete, ground or ice.
    fn is_of_parts(&self) -> bool {
        self.density > METAL
            || self.young > 6e10
            || (self.young >= 1e9 && (1000.0..1500.0).contains(&self.density))
    }
}

impl UnitCheck {
    pub fn new(gravity: Vec3, does_gravity_act: bool) -> Self {
        let clue = match gravity.norm() {
            magnitude if magnitude > 0.0 && !EARTH.contains(&magnitude) => GravityClue::Own,
            magnitude if magnitude > 0.0 && does_gravity_act => GravityClue::Si,
            _ => GravityClue::Absent,
        };
        Self { clue, gravity: if does_gravity_act { gravity.norm() } else { 0.0 } }
    }

    /// A study that varies the stiffness of `body` may take it anywhere, so then only its size and density count.
    pub fn warn(&self, body: &(dyn Body + 'static), rest: &[Vec3], is_varied: bool, context: &mut Context) {
        let key = body.key();
        let (low, high) = bounds(&rest[body.nodes()]);
        let size = (high - low).max();
        let is_given = |field: &str| context.document.get(&format!("{key}.{field}")).is_some();
        let length = if is_given("scale") { None } else { self.length_doubt(body, size, is_given("mesh")) };
        let material = body.data_sheets().into_iter().map(MaterialScales::of).find_map(|scales| {
            let of_stiffness = || if is_varied { None } else { self.stiffness_doubt(&scales, size) };
            self.density_doubt(&scales, size).or_else(of_stiffness)
        });
        for doubt in length.into_iter().chain(material) {
            context.warn(&key, doubt);
        }
    }

    /// Of a `body` with no `scale`. A mesh file has no units, whereas the size of a box was typed beside the moduli.
    fn length_doubt(&self, body: &(dyn Body + 'static), size: f64, has_file: bool) -> Option<String> {
        let mass = body.data().mass.total();
        let materials: Vec<MaterialScales> = body.data_sheets().into_iter().map(MaterialScales::of).collect();
        let is_in_si = match materials[..] {
            // A cloth has a density for each unit of area, which in SI is above a gram.
            [] => mass > 1e-3 * size * size,
            _ => materials.iter().any(|own| !own.may_be_in_grams()),
        };
        let is_too_large = if has_file {
            size > MILLIMETRE_HINT
                || (mass > HEAVIEST_PART && materials.iter().any(MaterialScales::is_of_parts))
        } else {
            // A cable may well be this long. If it is light, its radius was typed in metres too.
            let is_heavy = mass > HEAVIEST_PART || !body.has_slopes();
            size > MILLIMETRE_HINT && is_heavy && materials.iter().any(MaterialScales::is_of_parts)
        };
        // Gravity in mm/s² beside a density in kg/m³ is no system of units.
        let is_own = self.clue == GravityClue::Own && !EARTH.contains(&(1e-3 * self.gravity));
        (!is_own && is_in_si && is_too_large).then(|| {
            format!(
                "in SI units it is {} m across, with a mass of {} kg. If its lengths are in millimetres, its frequencies are 1000 times too low: give it scale = 0.001, and all else in metres. If they are in metres, say so with scale = 1",
                short(size),
                short(mass)
            )
        })
    }

    fn density_doubt(&self, scales: &MaterialScales, size: f64) -> Option<String> {
        let &MaterialScales { young, density, speed } = scales;
        let fits = |system: &&UnitSystem| {
            system.densities.contains(&density) && speed * system.speed <= FASTEST_SOUND
        };
        let shown = short(density);
        if density < LIGHTEST_IN_GRAMS {
            return match (SYSTEMS.iter().find(fits), self.clue) {
                (Some(UnitSystem { name, gravity, .. }), GravityClue::Si) => Some(format!(
                    "a density of {shown} suggests units of {name}, but gravity is in m/s², so its weight is {}; in those units give gravity = [0, -{}, 0], or else use SI throughout",
                    weight_error(*gravity / 9.81),
                    short(*gravity)
                )),
                (None, GravityClue::Si) => Some(format!(
                    "a density of {shown} kg/m³ is far below that of air; check that density, moduli and gravity are in one system of units"
                )),
                _ => None,
            };
        }
        // A density of just 1, with a low modulus, is that of a problem without dimensions.
        let is_too_light = density < LIGHTEST_FOAM && (density != 1.0 || young >= 1e5);
        if !(is_too_light || (speed > FASTEST_SOUND && scales.may_be_in_grams())) {
            return None;
        }
        // In cm, g and s, a part is some units across, and sound crosses metals at over 2 km/s.
        let may_be_in_centimetres = size >= 2.0 && (density < 2.0 || speed > 2e5);
        match self.clue {
            GravityClue::Si if may_be_in_centimetres => Some(format!(
                "a density of {shown} suggests g/cm³, but gravity is in m/s²; in units of cm, g and s give gravity = [0, -981, 0], and in SI give density = {}",
                short(1e3 * density)
            )),
            GravityClue::Absent if may_be_in_centimetres => None,
            GravityClue::Own => None,
            GravityClue::Si | GravityClue::Absent => Some(format!(
                "a density of {shown} suggests g/cm³, and its units are kg/m³; if so, give density = {}",
                short(1e3 * density)
            )),
        }
    }

    fn stiffness_doubt(&self, scales: &MaterialScales, size: f64) -> Option<String> {
        let &MaterialScales { young, density, speed } = scales;
        // Gels and tissues are as soft as 500 Pa, but hardly denser than water.
        let is_too_soft = match density {
            ..100.0 => false,
            ..=1100.0 => young < 500.0,
            ..2000.0 => young < 1e4,
            _ => speed < 10.0,
        };
        let strain = density * self.gravity * size / young;
        if is_too_soft && self.clue != GravityClue::Own {
            let (unit, factor) = if young < 500.0 { ("GPa", 1e9) } else { ("MPa", 1e6) };
            Some(format!(
                "a Young's modulus of {} Pa is too soft for a solid of {} kg/m³. The units of moduli are Pa, not MPa or GPa; for {0} {unit}, give young = {}",
                short(young),
                short(density),
                short(factor * young)
            ))
        } else if strain > ABSURD_STRAIN {
            Some(format!(
                "its own weight would strain it by the order of {}; check that its lengths, density, moduli and gravity are in one system of units",
                short(strain)
            ))
        } else {
            None
        }
    }
}

/// `ratio` is the true weight over the computed one.
fn weight_error(ratio: f64) -> String {
    if ratio > 1.0 {
        format!("{} times too small", short(ratio))
    } else {
        format!("{} times too large", short(ratio.recip()))
    }
}
