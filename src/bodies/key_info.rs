//! What a kind of body says of its keys, for the studies, the viewer and the results folder.

use super::{BODY_KINDS, BodyKind};

/// The properties of one key. It is known by its last word, at any depth within a body's table.
#[derive(Clone, Copy, Debug)]
pub struct KeyInfo {
    pub name: &'static str,
    /// Whether the body's stiffness is in proportion to it. The viewer scales these keys together.
    pub is_stiffness: bool,
    /// Whether its value names a file, which a run copies into its results.
    pub is_file: bool,
    pub domain: KeyDomain,
    /// By default, an axis shows the dotted key.
    pub label: Option<KeyLabel>,
    /// Familiar values, to mark along a log axis.
    pub landmarks: &'static [(f64, &'static str)],
}

/// The values among which a fit searches, which set its scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyDomain {
    /// All that the key accepts.
    Accepted,
    /// Only those above zero, even if the key accepts others.
    Positive,
    /// −1 < ν < ½. It never goes on the log axis of a study's variants.
    PoissonsRatio,
}

/// How an axis names a key.
#[derive(Clone, Copy, Debug)]
pub enum KeyLabel {
    /// This text, which includes any unit.
    Text(&'static str),
    /// The dotted key, then this unit.
    Unit(&'static str),
}

/// Young's moduli of familiar materials, in Pa.
const TYPICAL_MODULI: [(f64, &str); 4] =
    [(1e6, "soft rubber"), (1e9, "plastic"), (1e10, "wood"), (2e11, "steel")];

impl KeyInfo {
    /// The keys of an isotropic material.
    pub const YOUNG: Self = Self::stiffness("young").label("Young's modulus (Pa)").landmarks(&TYPICAL_MODULI);
    pub const POISSON: Self = Self::new("poisson").label("Poisson's ratio").domain(KeyDomain::PoissonsRatio);
    pub const DENSITY: Self = Self::new("density").label("density (kg/m³)");

    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            is_stiffness: false,
            is_file: false,
            domain: KeyDomain::Accepted,
            label: None,
            landmarks: &[],
        }
    }

    pub const fn stiffness(name: &'static str) -> Self {
        Self { is_stiffness: true, ..Self::new(name) }
    }

    pub const fn file(name: &'static str) -> Self {
        Self { is_file: true, ..Self::new(name) }
    }

    pub const fn domain(self, domain: KeyDomain) -> Self {
        Self { domain, ..self }
    }

    pub const fn label(self, text: &'static str) -> Self {
        Self { label: Some(KeyLabel::Text(text)), ..self }
    }

    pub const fn unit(self, unit: &'static str) -> Self {
        Self { label: Some(KeyLabel::Unit(unit)), ..self }
    }

    pub const fn landmarks(self, landmarks: &'static [(f64, &'static str)]) -> Self {
        Self { landmarks, ..self }
    }

    /// What the body's own kind says of a dotted `key`, such as `solid.beam.young`.
    pub fn of(key: &str) -> Option<&'static Self> {
        BodyKind::named(key.split('.').next()?)?.key(key.rsplit('.').next()?)
    }

    /// As [`Self::of`], or else the first key of any kind with the same last word. So `parameters.young` is
    /// shown as a Young's modulus.
    pub fn for_axis(key: &str) -> Option<&'static Self> {
        let name = key.rsplit('.').next()?;
        Self::of(key).or_else(|| BODY_KINDS.iter().find_map(|kind| kind.key(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_axis_borrows_the_key_of_another_table() {
        let domain = |info: Option<&KeyInfo>| info.map(|info| info.domain);
        assert_eq!(domain(KeyInfo::of("solid.beam.region.tip.poisson")), Some(KeyDomain::PoissonsRatio));
        assert_eq!(domain(KeyInfo::of("parameters.poisson")), None);
        assert_eq!(domain(KeyInfo::for_axis("parameters.poisson")), Some(KeyDomain::PoissonsRatio));
    }
}
