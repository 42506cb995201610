//! Words and numbers from a file, as text or in binary, with the place of any fault.

use crate::error::{Error, Result, excerpt};
use crate::math::Vec3;
use std::fmt::Display;
use std::path::Path;

pub const DECIMAL_COMMAS: &str = "the numbers have decimal commas; write them with decimal points, as 0.5";

/// How a number is stored in binary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

impl Scalar {
    pub const INT: Self = Self::Signed(4);
    pub const DOUBLE: Self = Self::Float(8);

    /// By any of the names of VTK and PLY.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let name = name.trim_start_matches("vtktype");
        let signed = name.strip_prefix("unsigned_").or(name.strip_prefix('u'));
        let size = match signed.unwrap_or(name) {
            "float" | "float32" => return Some(Self::Float(4)),
            "double" | "float64" => return Some(Self::DOUBLE),
            "char" | "signed_char" | "int8" => 1,
            "short" | "int16" => 2,
            "int" | "int32" | "vtkidtype" => 4,
            "long" | "int64" => 8,
            _ => return None,
        };
        Some(if signed.is_some() { Self::Unsigned(size) } else { Self::Signed(size) })
    }

    pub fn size(self) -> usize {
        let (Self::Signed(size) | Self::Unsigned(size) | Self::Float(size)) = self;
        size
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone)]
pub struct Cursor<'a> {
    pub path: &'a Path,
    pub rest: &'a [u8],
    /// From 1. It is 0 once binary data has been passed, and places are then in bytes.
    pub line: u32,
    /// The encoding of numbers. Words are always text.
    pub encoding: Encoding,
    length: usize,
    pub comment: &'static str,
    is_one_line: bool,
}

/// Commas part words too, as in Abaqus and Vega.
#[inline(always)]
fn is_blank(byte: u8) -> bool {
    byte <= b' ' || byte == b','
}

/// The bits of a number of 1, 2, 4 or 8 bytes.
#[inline(always)]
pub fn bits(bytes: &[u8], is_big: bool) -> u64 {
    let little = match *bytes {
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        _ => bytes[0].into(),
    };
    if is_big { little.swap_bytes() >> (64 - 8 * bytes.len()) } else { little }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Also in Fortran's forms 1.5D-3 and 1.5-103.
pub fn parse_real(word: &[u8]) -> Option<f64> {
    let word = std::str::from_utf8(word).ok()?;
    word.parse().ok().or_else(|| {
        match word.rfind(['+', '-']).filter(|&sign| word[..sign].contains('.') && !word.contains(['d', 'D']))
        {
            Some(sign) => format!("{}e{}", &word[..sign], &word[sign..]).parse().ok(),
            None => word.replace(['d', 'D'], "e").parse().ok(),
        }
    })
}

#[inline]
pub fn parse_int(word: &[u8]) -> Option<i64> {
    let (sign, digits) = match word {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let add = |value: i64, digit: &u8| digit.is_ascii_digit().then(|| 10 * value + i64::from(digit - b'0'));
    digits
        .iter()
        .take(18)
        .try_fold(0, add)
        .filter(|_| (1..=18).contains(&digits.len()))
        .map(|value| sign * value)
}

impl<'a> Cursor<'a> {
    /// A `comment` runs to the end of its line.
    pub fn new(path: &'a Path, bytes: &'a [u8], comment: &'static str) -> Self {
        Self {
            path,
            rest: bytes,
            line: 1,
            encoding: Encoding::Text,
            length: bytes.len(),
            comment,
            is_one_line: false,
        }
    }

    /// A place in a file that has been read, to name in a fault.
    #[inline]
    pub fn at_line(path: &'a Path, line: u32) -> Self {
        Self { line, ..Self::new(path, &[], "") }
    }

    #[cold]
    pub fn fault(&self, cause: impl Display) -> Error {
        match self.line {
            0 => Error::new(
                format_args!("{}, byte {}", self.path.display(), self.length - self.rest.len()),
                cause,
            ),
            line => Error::at_line(self.path, line as usize, cause),
        }
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str, found: Option<&[u8]>) -> Error {
        match found {
            Some(word) => self.fault(format_args!(
                "expected {wanted}, found `{}`",
                excerpt(&text(&word[..word.len().min(300)]))
            )),
            None if self.is_one_line => self.fault(format_args!("expected {wanted}, but the line ends")),
            None => {
                self.fault(format_args!("expected {wanted}, but the file ends; it may have been cut short"))
            }
        }
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while let [byte, rest @ ..] = self.rest {
            if is_blank(*byte) {
                let ends_line = *byte == b'\n' || (*byte == b'\r' && rest.first() != Some(&b'\n'));
                self.line = self.line.saturating_add(u32::from(ends_line && self.line > 0));
                self.rest = rest;
            } else if self.comment.as_bytes().first() == Some(byte)
                && self.rest.starts_with(self.comment.as_bytes())
            {
                self.rest = &self.rest[self.line_length()..];
            } else {
                break;
            }
        }
    }

    fn line_length(&self) -> usize {
        self.rest.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(self.rest.len())
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.skip_blanks();
        let mark = if let [mark] = self.comment.as_bytes() { *mark } else { 0 };
        let (word, rest) = self.rest.split_at(
            self.rest.iter().position(|&byte| is_blank(byte) || byte == mark).unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    /// The next word in lower case, or nothing at the end.
    pub fn keyword(&mut self) -> String {
        self.word().map_or(String::new(), |word| text(&word[..word.len().min(300)]).to_lowercase())
    }

    pub fn words_left(&self) -> usize {
        let mut ahead = self.clone();
        std::iter::from_fn(|| ahead.word()).count()
    }

    pub fn is_over(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    /// Passes the rest of this line and its end, and returns it.
    pub fn finish_line(&mut self) -> &'a [u8] {
        let (line, rest) = self.rest.split_at(self.line_length());
        self.rest = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
        self.line = self.line.saturating_add(u32::from(self.line > 0));
        line
    }

    /// The next line that holds more than blanks and a comment.
    pub fn next_line(&mut self) -> Option<Self> {
        if self.is_over() {
            return None;
        }
        let (line, length) = (self.line, self.length - self.rest.len() + self.line_length());
        Some(Self { rest: self.finish_line(), line, length, is_one_line: true, ..self.clone() })
    }

    pub fn require_line(&mut self, wanted: &str) -> Result<Self> {
        self.next_line().ok_or_else(|| self.unexpected(wanted, None))
    }

    /// Passes the next occurrence of `marker`, in any letter case.
    pub fn skip_past(&mut self, marker: &str) -> Result<()> {
        let found =
            self.rest.windows(marker.len()).position(|window| window.eq_ignore_ascii_case(marker.as_bytes()));
        let (passed, rest) = self.rest.split_at(
            found.ok_or_else(|| self.unexpected(&format!("`{}`", excerpt(marker)), None))? + marker.len(),
        );
        if self.line > 0 {
            self.line = self.line.saturating_add(passed.iter().filter(|&&byte| byte == b'\n').count() as u32);
        }
        self.rest = rest;
        Ok(())
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.line = 0;
        let (bytes, rest) =
            self.rest.split_at_checked(count).ok_or_else(|| self.unexpected("more data", None))?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline(always)]
    fn bits(&mut self, size: usize) -> Result<u64> {
        Ok(bits(self.bytes(size)?, self.encoding == Encoding::BigEndian))
    }

    /// Whether the next `count` numbers are binary, and each is what `expected` gives for its place.
    pub fn is_run(&self, count: usize, scalar: Scalar, expected: impl Fn(u64) -> u64) -> bool {
        let run =
            self.rest.get(..count.saturating_mul(scalar.size())).filter(|_| self.encoding != Encoding::Text);
        let is_big = self.encoding == Encoding::BigEndian;
        run.is_some_and(|run| {
            run.chunks_exact(scalar.size())
                .zip(0..)
                .all(|(number, place)| bits(number, is_big) == expected(place))
        })
    }

    /// A whole number in text.
    #[inline]
    pub fn whole(&mut self) -> Result<i64> {
        let word = self.word();
        word.and_then(parse_int).ok_or_else(|| self.unexpected("a whole number", word))
    }

    #[inline(always)]
    pub fn int(&mut self, scalar: Scalar) -> Result<i64> {
        match scalar {
            _ if self.encoding == Encoding::Text => self.whole(),
            Scalar::Signed(size) => Ok((self.bits(size)? << (64 - 8 * size)) as i64 >> (64 - 8 * size)),
            Scalar::Unsigned(size) => Ok(self.bits(size)? as i64),
            Scalar::Float(size) => Ok(self.float(size)? as i64),
        }
    }

    #[inline(always)]
    fn float(&mut self, size: usize) -> Result<f64> {
        self.bits(size)
            .map(|bits| if size == 4 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    #[inline]
    pub fn real(&mut self, scalar: Scalar) -> Result<f64> {
        match scalar {
            _ if self.encoding == Encoding::Text => {
                let follows_comma = self.rest.first() == Some(&b',');
                let word = self.word();
                if self.rest.first() == Some(&b',') && !follows_comma && self.is_at_decimal_comma(word) {
                    return Err(self.fault(DECIMAL_COMMAS));
                }
                word.and_then(parse_real).ok_or_else(|| self.unexpected("a number", word))
            }
            Scalar::Float(size) => self.float(size),
            whole => self.int(whole).map(|value| value as f64),
        }
    }

    /// Whether the comma after `word` is all that parts two runs of digits between blanks, as in `0,25`.
    #[cold]
    fn is_at_decimal_comma(&self, word: Option<&[u8]>) -> bool {
        let fraction = self.rest[1..].split(|&byte| byte <= b' ').next().unwrap_or_default();
        word.and_then(parse_int).is_some()
            && fraction.first().is_some_and(u8::is_ascii_digit)
            && !fraction.iter().any(|byte| b",.".contains(byte))
    }

    /// Where commas also part numbers, decimal ones show as more than three coordinates, with no point in any. This
    /// is the line after the third, and `coordinates` is the line before the first.
    #[inline]
    pub fn refuse_decimal_commas(mut self, coordinates: &[u8]) -> Result<()> {
        if !self.is_over() && coordinates.contains(&b',') && !coordinates.contains(&b'.') {
            return Err(self.fault(DECIMAL_COMMAS));
        }
        Ok(())
    }

    #[inline]
    pub fn point(&mut self, scalar: Scalar) -> Result<Vec3> {
        let point = Vec3::new(self.real(scalar)?, self.real(scalar)?, self.real(scalar)?);
        self.finite(point)
    }

    #[inline]
    pub fn finite(&self, point: Vec3) -> Result<Vec3> {
        match point.iter().all(|coordinate| coordinate.abs() <= 1e50) {
            true => Ok(point),
            false => Err(self
                .fault(format_args!("coordinates must be finite, found {}", crate::format::point(&point)))),
        }
    }

    pub fn skip(&mut self, count: usize, scalar: Scalar) -> Result<()> {
        (0..count).try_for_each(|_| self.real(scalar).map(drop))
    }

    /// A `count` of `things` from a header, if the rest of the file has room for them.
    #[inline]
    pub fn announced(&self, count: i64, things: &str) -> Result<usize> {
        let fits = usize::try_from(count).ok().filter(|&count| count <= self.rest.len());
        fits.ok_or_else(|| {
            self.fault(format_args!(
                "it announces {count} {things}, but only {} bytes follow; it may have been cut short",
                self.rest.len()
            ))
        })
    }

    /// Such a count, in text.
    pub fn count(&mut self, things: &str) -> Result<usize> {
        let count = self.whole()?;
        self.announced(count, things)
    }
}
