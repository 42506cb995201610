//! Numbers and text as people read them.

/// Four significant digits at most, with an exponent only where that is shorter to read.
pub fn short(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    match scientific.parse::<f64>() {
        Ok(rounded) if rounded == 0.0 || !rounded.is_finite() || (1e-3..1e5).contains(&rounded.abs()) => {
            (rounded + 0.0).to_string()
        }
        Ok(rounded) => format!("{rounded:e}"),
        Err(_) => scientific,
    }
}

pub fn point(point: &crate::math::Vec3) -> String {
    format!("[{}, {}, {}]", short(point.x), short(point.y), short(point.z))
}

/// "640 MiB", "1.9 GiB".
pub fn byte_size(bytes: f64) -> String {
    match bytes / f64::from(1 << 20) {
        mib @ ..1024.0 => format!("{mib:.0} MiB"),
        mib => format!("{} GiB", short((mib / 10.24).round() / 100.0)),
    }
}

/// "1 node", "2 nodes".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Whether XML and HTML can hold `character` as text: it is no control character and no noncharacter.
pub fn is_printable(character: char) -> bool {
    let is_noncharacter =
        ('\u{FDD0}'..='\u{FDEF}').contains(&character) || character as u32 & 0xFFFE == 0xFFFE;
    !character.is_control() && !is_noncharacter
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_numbers_keep_four_digits() {
        let shown = [0.0018059118, 5.71079e-5, 2e11, -392.4000001, -0.0, f64::INFINITY].map(super::short);
        assert_eq!(shown, ["0.001806", "5.711e-5", "2e11", "-392.4", "0", "inf"]);
    }
}
