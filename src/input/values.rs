//! Values that check their own range as they are read, so that the error cites their line. Any of them
//! may be a formula of the parameters.

use super::parameters;
use crate::math::Vec3;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt::{self, Formatter};
use std::marker::PhantomData;

/// Magnitudes beyond this, or its reciprocal, would overflow in products of a few of them.
const LARGEST: f64 = 1e50;

/// Reads a number, or evaluates a formula of the parameters.
struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = f64;

    fn expecting(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str("a number")
    }

    fn visit_i64<E>(self, whole: i64) -> Result<f64, E> {
        Ok(whole as f64)
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        Ok(number)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<f64, E> {
        match parameters::parse(text, &[]) {
            Ok(formula) => Ok(formula.evaluate(&[])[0]),
            Err(cause) => Err(E::custom(format!("expected a number; {cause}"))),
        }
    }
}

#[inline(never)]
fn read_number<'de, D: Deserializer<'de>>(
    deserializer: D,
    is_valid: fn(f64) -> bool,
    wanted: &str,
) -> Result<f64, D::Error> {
    let number = deserializer.deserialize_any(NumberVisitor)?;
    if !is_valid(number) {
        return Err(D::Error::custom(format!("must be {wanted}, found {}", crate::format::short(number))));
    }
    Ok(number)
}

/// Reads a list of exactly `N` items. Its messages say what is expected of another shape, and of another length.
struct ArrayVisitor<T, const N: usize>([&'static str; 2], PhantomData<T>);

impl<'de, T: Deserialize<'de>, const N: usize> Visitor<'de> for ArrayVisitor<T, N> {
    type Value = [T; N];

    fn expecting(&self, formatter: &mut Formatter) -> fmt::Result {
        formatter.write_str(self.0[0])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<[T; N], A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        let count = items.len();
        items.try_into().map_err(|_| A::Error::custom(format!("expected {}, found {count}", self.0[1])))
    }
}

macro_rules! checked_number {
    ($name:ident($inner:ty), $wanted:literal, $valid:expr, $schema:tt) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
        pub struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = read_number(deserializer, $valid, $wanted)?;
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

            #[inline(never)]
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
checked_number!(UnitInterval(f64), "from 0 to 1", |x| (0.0..=1.0).contains(&x), { "type": ["number", "string"], "minimum": 0, "maximum": 1 });
checked_number!(Poisson(f64), "above -1 and below 0.5", |x| x > -1.0 && x < 0.5, { "type": ["number", "string"], "exclusiveMinimum": -1, "exclusiveMaximum": 0.5 });
checked_number!(Count(u64), "a whole number from 1 to 1e9", |x| x.fract() == 0.0 && (1.0..=1e9).contains(&x), { "type": ["integer", "string"], "minimum": 1 });
checked_number!(Index(u32), "a whole number from 0 to 1e9", |x| x.fract() == 0.0 && (0.0..=1e9).contains(&x), { "type": ["integer", "string"], "minimum": 0 });

/// One value for each of x, y and z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Triple<T>(pub [T; 3]);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Triple<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ArrayVisitor(["three numbers, as [x, y, z]"; 2], PhantomData)).map(Self)
    }
}

/// An x and a y, or the ends of a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Twin<T>(pub [T; 2]);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Twin<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_seq(ArrayVisitor(["a list of two numbers", "two numbers"], PhantomData))
            .map(Self)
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
        #[derive(Clone, Debug, serde::Serialize, schemars::JsonSchema)]
        $(#[$attribute])*
        #[serde(untagged)]
        pub enum $name {
            $($variant($inner)),*
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct ShapeVisitor;

                impl<'de> serde::de::Visitor<'de> for ShapeVisitor {
                    type Value = $name;

                    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                        formatter.write_str($expecting)
                    }

                    $(by_shape!(@$shape $name::$variant);)*
                }

                deserializer.deserialize_any(ShapeVisitor)
            }
        }
    };
    (@number $wrap:path) => {
        by_shape!(@scalar visit_i64, i64, $wrap);
        by_shape!(@scalar visit_f64, f64, $wrap);
        by_shape!(@string $wrap);
    };
    (@string $wrap:path) => { by_shape!(@scalar visit_str, &str, $wrap); };
    (@boolean $wrap:path) => { by_shape!(@scalar visit_bool, bool, $wrap); };
    (@list $wrap:path) => {
        fn visit_seq<A: serde::de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            serde::Deserialize::deserialize(serde::de::value::SeqAccessDeserializer::new(list)).map($wrap)
        }
    };
    (@table $wrap:path) => {
        fn visit_map<A: serde::de::MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
            serde::Deserialize::deserialize(serde::de::value::MapAccessDeserializer::new(table)).map($wrap)
        }
    };
    (@scalar $visit:ident, $type:ty, $wrap:path) => {
        fn $visit<E: serde::de::Error>(self, value: $type) -> Result<Self::Value, E> {
            serde::Deserialize::deserialize(serde::de::IntoDeserializer::into_deserializer(value)).map($wrap)
        }
    };
}
pub(crate) use by_shape;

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
