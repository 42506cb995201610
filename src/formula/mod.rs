//! Formulas such as `0.01*sin(2*pi*f*t)`, evaluated together with their rate of change.

mod landmarks;

use crate::error::{excerpt, unknown};
use std::f64::consts::{E, LN_2, LN_10, PI};
use std::hash::{DefaultHasher, Hash, Hasher};

const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: usize = 64;

/// A value, and its derivative by the first variable.
pub type Sloped = [f64; 2];

type Unary = fn(f64) -> Sloped;
type Binary = fn(Sloped, Sloped) -> Sloped;

const UNARY: [(&str, Unary); 19] = [
    ("sin", |x| [x.sin(), x.cos()]),
    ("cos", |x| [x.cos(), -x.sin()]),
    ("tan", |x| [x.tan(), x.cos().powi(-2)]),
    ("asin", |x| [x.asin(), (1.0 - x * x).sqrt().recip()]),
    ("acos", |x| [x.acos(), -(1.0 - x * x).sqrt().recip()]),
    ("atan", |x| [x.atan(), (1.0 + x * x).recip()]),
    ("sinh", |x| [x.sinh(), x.cosh()]),
    ("cosh", |x| [x.cosh(), x.sinh()]),
    ("tanh", |x| [x.tanh(), x.cosh().powi(-2)]),
    ("exp", |x| [x.exp(), x.exp()]),
    ("ln", |x| [x.ln(), x.recip()]),
    ("log", |x| [x.ln(), x.recip()]),
    ("log2", |x| [x.log2(), (x * LN_2).recip()]),
    ("log10", |x| [x.log10(), (x * LN_10).recip()]),
    ("sqrt", |x| [x.sqrt(), 0.5 / x.sqrt()]),
    ("abs", |x| [x.abs(), x.signum()]),
    ("floor", |x| [x.floor(), 0.0]),
    ("ceil", |x| [x.ceil(), 0.0]),
    ("step", |x| [if x.is_nan() { x } else { f64::from(x >= 0.0) }, 0.0]),
];

const BINARY: [(&str, Binary); 4] = [
    ("min", |a, b| if a < b || a[0].is_nan() { a } else { b }),
    ("max", |a, b| if a > b || a[0].is_nan() { a } else { b }),
    ("pow", power),
    ("atan2", |[y, dy], [x, dx]| {
        [y.atan2(x), chain(x / (x * x + y * y), dy) - chain(y / (x * x + y * y), dx)]
    }),
];

/// Each operator, and how tightly it binds to its left and to its right.
const OPERATORS: [(&str, [u8; 2], Binary); 6] = [
    ("**", [6, 5], power),
    ("^", [6, 5], power),
    ("*", [3, 4], |[a, da], [b, db]| [a * b, chain(b, da) + chain(a, db)]),
    ("/", [3, 4], |[a, da], [b, db]| [a / b, chain(b.recip(), da) - chain(a / b / b, db)]),
    ("+", [1, 2], |[a, da], [b, db]| [a + b, da + db]),
    ("-", [1, 2], |[a, da], [b, db]| [a - b, da - db]),
];

/// A sign binds less tightly than a power, so that −t^2 is −(t^2).
const SIGN_BINDING: u8 = 5;

/// The chain rule. What does not change has no slope, even where the outer derivative is infinite.
fn chain(outer: f64, inner: f64) -> f64 {
    if inner == 0.0 { 0.0 } else { outer * inner }
}

fn power([base, base_slope]: Sloped, [exponent, exponent_slope]: Sloped) -> Sloped {
    let value = base.powf(exponent);
    [
        value,
        chain(base.powf(exponent - 1.0), exponent * base_slope) + chain(value * base.ln(), exponent_slope),
    ]
}

#[derive(Clone, Debug)]
enum Operation {
    Number(f64),
    Variable(usize),
    Unary(Unary),
    Binary(Binary),
}

/// Operations in postfix order.
#[derive(Clone, Debug)]
pub struct Formula(Vec<Operation>);

/// Gives the value of a name that is not a variable, or says why it has none.
pub type Lookup<'a> = dyn FnMut(&str) -> Result<f64, String> + 'a;

/// The constants that every formula knows.
pub fn constant(name: &str) -> Option<f64> {
    [("pi", PI), ("e", E)].into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
}

impl Formula {
    pub fn number(value: f64) -> Self {
        Self(vec![Operation::Number(value)])
    }

    pub fn parse(text: &str, variables: &[&str], lookup: &mut Lookup) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a formula holds up to {MAX_LENGTH} characters"));
        }
        let mut parser = Parser { rest: text, variables, lookup, operations: Vec::new() };
        let parsed = parser.expression(0, 0).and_then(|()| {
            if parser.rest.trim().is_empty() { Ok(()) } else { Err(parser.expected("an operator")) }
        });
        parsed.map_err(|cause| format!("in the formula \"{}\": {cause}", excerpt(text)))?;
        Ok(Self(parser.operations))
    }

    pub fn is_constant(&self) -> bool {
        !self.0.iter().any(|operation| matches!(operation, Operation::Variable(_)))
    }

    pub fn evaluate(&self, variables: &[f64]) -> Sloped {
        self.evaluate_parts(variables, |_| {})
    }

    /// A hash of the signs of every part and of its slope, and of the value of each part that is level. It changes
    /// wherever some part crosses zero, turns or steps.
    pub fn signs(&self, variable: f64) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.evaluate_parts(&[variable], |[value, slope]| {
            let level = if slope == 0.0 && value.fract() == 0.0 { value as i64 } else { 0 };
            (value < 0.0, slope < 0.0, level).hash(&mut hasher);
        });
        hasher.finish()
    }

    /// Shows `see` the result of each operation.
    fn evaluate_parts(&self, variables: &[f64], mut see: impl FnMut(Sloped)) -> Sloped {
        let mut stack: Vec<Sloped> = Vec::with_capacity(8);
        for operation in &self.0 {
            let mut pop = || stack.pop().expect("the parser puts operands first");
            let result = match *operation {
                Operation::Number(value) => [value, 0.0],
                Operation::Variable(index) => [variables[index], f64::from(index == 0)],
                Operation::Unary(function) => {
                    let [argument, slope] = pop();
                    let [value, derivative] = function(argument);
                    [value, chain(derivative, slope)]
                }
                Operation::Binary(function) => {
                    let right = pop();
                    function(pop(), right)
                }
            };
            see(result);
            stack.push(result);
        }
        stack[0]
    }
}

struct Parser<'a, 'l> {
    rest: &'a str,
    variables: &'a [&'a str],
    lookup: &'a mut Lookup<'l>,
    operations: Vec<Operation>,
}

impl<'a> Parser<'a, '_> {
    fn expected(&self, wanted: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {wanted} at its end"),
            rest => format!("expected {wanted} at `{}`", excerpt(rest)),
        }
    }

    fn accept(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, symbol: &str) -> Result<(), String> {
        if self.accept(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    /// An operand, and all the operators after it that bind at least this tightly.
    fn expression(&mut self, binding: u8, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested over {MAX_DEPTH} deep"));
        }
        self.operand(depth + 1)?;
        while let Some((symbol, [left, right], function)) =
            OPERATORS.into_iter().find(|(symbol, ..)| self.rest.trim_start().starts_with(symbol))
            && left >= binding
        {
            self.require(symbol)?;
            self.expression(right, depth + 1)?;
            self.operations.push(Operation::Binary(function));
        }
        Ok(())
    }

    fn operand(&mut self, depth: usize) -> Result<(), String> {
        if self.accept("+") {
            return self.expression(SIGN_BINDING, depth);
        }
        if self.accept("(") {
            return self.expression(0, depth).and_then(|()| self.require(")"));
        }
        let operation = if self.accept("-") {
            self.expression(SIGN_BINDING, depth)?;
            Operation::Unary(|x| [-x, -1.0])
        } else {
            match self.word() {
                "" => return Err(self.expected("a number, a name or `(`")),
                word if starts_as_number(word) => Operation::Number(
                    word.parse()
                        .map_err(|_| format!("`{}` is not a number; a product needs `*`", excerpt(word)))?,
                ),
                name if self.accept("(") => self.call(name, depth)?,
                name => match self.variables.iter().position(|variable| *variable == name) {
                    Some(index) => Operation::Variable(index),
                    None => Operation::Number((self.lookup)(name)?),
                },
            }
        };
        self.operations.push(operation);
        Ok(())
    }

    /// A name, or a number with any sign of its exponent.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let belongs = |&(place, c): &(usize, char)| {
            let is_in_number = c == '.' || (matches!(c, '+' | '-') && text[..place].ends_with(['e', 'E']));
            c.is_alphanumeric() || c == '_' || (starts_as_number(text) && is_in_number)
        };
        let end = text.char_indices().find(|entry| !belongs(entry)).map_or(text.len(), |(place, _)| place);
        self.rest = &text[end..];
        &text[..end]
    }

    fn call(&mut self, name: &str, depth: usize) -> Result<Operation, String> {
        let unary = UNARY.iter().map(|&(name, function)| (name, Operation::Unary(function)));
        let known = unary.chain(BINARY.iter().map(|&(name, function)| (name, Operation::Binary(function))));
        let Some((_, operation)) = known.clone().find(|(known, _)| *known == name) else {
            return Err(unknown("function", name, known.map(|(name, _)| name)));
        };
        self.expression(0, depth)?;
        if matches!(operation, Operation::Binary(_)) {
            self.require(",")?;
            self.expression(0, depth)?;
        }
        self.require(")").map(|()| operation)
    }
}

fn starts_as_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests;
