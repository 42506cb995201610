//! Values that check their own range as they are read, so that the error cites their line. Any of them
//! may be a formula of the parameters.

use super::parameters;
use crate::math::Vec3;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize};
use serde_untagged::UntaggedEnumVisitor;
use std::borrow::Cow;

/// Magnitudes beyond this, or its reciprocal, would overflow in products of a few of them.
const LARGEST: f64 = 1e50;

fn read_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    UntaggedEnumVisitor::new()
        .expecting("a number")
        .i64(|whole| Ok(whole as f64))
        .f64(Ok)
        .string(|text| {
            parameters::parse(text, &[])
                .map(|formula| formula.evaluate(&[])[0])
                .map_err(|cause| Error::custom(format!("expected a number; {cause}")))
        })
        .deserialize(deserializer)
}

macro_rules! checked_number {
    ($name:ident($inner:ty), $wanted:literal, $valid:expr, $schema:tt) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
        pub struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let (value, valid): (f64, fn(f64) -> bool) = (read_number(deserializer)?, $valid);
                if !valid(value) {
                    return Err(D::Error::custom(format!(
                        "must be {}, found {}",
                        $wanted,
                        crate::format::short(value)
                    )));
                }
                Ok(Self(value as $inner))
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

checked_number!(Finite(f64), "a finite number, within ±1e50", |x| x.abs() <= LARGEST, { "type": ["number", "string"] });
checked_number!(Bound(f64), "a number or ±inf", |x| !x.is_nan(), { "type": ["number", "string"] });
checked_number!(Positive(f64), "positive (1e-50 to 1e50)", |x| (LARGEST.recip()..=LARGEST).contains(&x), { "type": ["number", "string"], "exclusiveMinimum": 0 });
checked_number!(NonNegative(f64), "zero or positive (up to 1e50)", |x| (0.0..=LARGEST).contains(&x), { "type": ["number", "string"], "minimum": 0 });
checked_number!(Fraction(f64), "above 0 and below 1", |x| x > 0.0 && x < 1.0, { "type": ["number", "string"], "exclusiveMinimum": 0, "exclusiveMaximum": 1 });
checked_number!(Share(f64), "from 0 to 1", |x| (0.0..=1.0).contains(&x), { "type": ["number", "string"], "minimum": 0, "maximum": 1 });
checked_number!(Poisson(f64), "above -1 and below 0.5", |x| x > -1.0 && x < 0.5, { "type": ["number", "string"], "exclusiveMinimum": -1, "exclusiveMaximum": 0.5 });
checked_number!(Count(u64), "a whole number from 1 to 1e9", |x| x.fract() == 0.0 && (1.0..=1e9).contains(&x), { "type": ["integer", "string"], "minimum": 1 });
checked_number!(Index(u32), "a whole number from 0 to 1e9", |x| x.fract() == 0.0 && (0.0..=1e9).contains(&x), { "type": ["integer", "string"], "minimum": 0 });

/// One value for each of x, y and z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Triple<T>(pub [T; 3]);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Triple<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items: Vec<T> = UntaggedEnumVisitor::new()
            .expecting("three numbers, as [x, y, z]")
            .seq(|items| items.deserialize())
            .deserialize(deserializer)?;
        let wrong_count = |items: Vec<T>| {
            D::Error::custom(format!("expected three numbers, as [x, y, z], found {}", items.len()))
        };
        items.try_into().map(Self).map_err(wrong_count)
    }
}

/// An x and a y, or the ends of a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Pair<T>(pub [T; 2]);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pair<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items: Vec<T> = UntaggedEnumVisitor::new()
            .expecting("a list of two numbers")
            .seq(|items| items.deserialize())
            .deserialize(deserializer)?;
        let wrong_count =
            |items: Vec<T>| D::Error::custom(format!("expected two numbers, found {}", items.len()));
        items.try_into().map(Self).map_err(wrong_count)
    }
}

pub type Vector = Triple<Finite>;

impl Vector {
    pub fn get(self) -> Vec3 {
        self.0.map(|component| component.0).into()
    }
}

/// Declares an enum whose variant is told by the shape of the TOML value. Unlike serde's own untagged
/// enums, it passes on the error of the variant that was meant.
macro_rules! by_shape {
    ($(#[$attribute:meta])* $name:ident, $expecting:literal, { $($variant:ident($inner:ty) if $shape:ident),* $(,)? }) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
        #[serde(untagged)]
        pub enum $name {
            $($variant($inner)),*
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let visitor = serde_untagged::UntaggedEnumVisitor::new().expecting($expecting);
                $(let visitor = by_shape!(@$shape visitor, Self::$variant);)*
                visitor.deserialize(deserializer)
            }
        }
    };
    (@number $visitor:ident, $wrap:expr) => {
        $visitor.i64(|value| by_shape!(@scalar value, $wrap)).f64(|value| by_shape!(@scalar value, $wrap))
            .string(|value| by_shape!(@scalar value, $wrap))
    };
    (@string $visitor:ident, $wrap:expr) => { $visitor.string(|value| by_shape!(@scalar value, $wrap)) };
    (@list $visitor:ident, $wrap:expr) => { $visitor.seq(|items| items.deserialize().map($wrap)) };
    (@table $visitor:ident, $wrap:expr) => { $visitor.map(|table| table.deserialize().map($wrap)) };
    (@scalar $value:ident, $wrap:expr) => {
        serde::Deserialize::deserialize(serde::de::IntoDeserializer::into_deserializer($value)).map($wrap)
    };
}

pub(super) use by_shape;

/// A turn by the right-hand rule.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { axis, angle }")]
pub struct Rotate {
    pub axis: Vector,
    /// In degrees.
    pub angle: Finite,
}

impl Rotate {
    /// The unit axis times the angle in radians.
    pub fn turn(&self) -> Result<Vec3, &'static str> {
        let axis = self.axis.get().try_normalize(0.0).ok_or("must not be zero")?;
        Ok(axis * self.angle.0.to_radians())
    }
}
