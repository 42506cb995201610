//! Axes: their ranges, and ticks that people can read.

#[derive(Clone, Debug, Default)]
enum Scale {
    #[default]
    Linear,
    Log,
    /// Names for the values 0, 1, 2 and so on.
    Categories(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Axis {
    label: String,
    scale: Scale,
    range: Option<[f64; 2]>,
    /// Named values, shown along the top of a horizontal axis.
    pub landmarks: Vec<(f64, &'static str)>,
}

/// An axis with its range settled.
pub struct Ruler<'a> {
    pub axis: &'a Axis,
    /// In decades on a log axis.
    low: f64,
    high: f64,
}

/// `place` runs from 0 to 1 along the axis. A minor tick has no label.
pub struct Tick {
    pub place: f64,
    pub label: Option<String>,
}

impl Axis {
    pub fn linear(label: &str) -> Self {
        Self { label: label.to_owned(), ..Self::default() }
    }

    pub fn log(label: &str) -> Self {
        Self { scale: Scale::Log, ..Self::linear(label) }
    }

    pub fn categories(label: &str, names: Vec<String>) -> Self {
        Self {
            range: Some([-0.5, names.len() as f64 - 0.5]),
            scale: Scale::Categories(names),
            ..Self::linear(label)
        }
    }

    /// Shows exactly this range, and not that of the data.
    pub fn within(self, low: f64, high: f64) -> Self {
        Self { range: Some([low, high]), ..self }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn is_log(&self) -> bool {
        matches!(self.scale, Scale::Log)
    }

    pub fn has_categories(&self) -> bool {
        matches!(self.scale, Scale::Categories(_))
    }

    fn transform(&self, value: f64) -> f64 {
        if self.is_log() { value.log10() } else { value }
    }

    /// The range that it takes for these `values`. `None` if it has none of its own, and can show none of them.
    pub fn shown_range(&self, values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
        let mut values = values.filter(|&value| self.transform(value).is_finite()).peekable();
        if self.range.is_none() && values.peek().is_none() {
            return None;
        }
        let Ruler { low, high, .. } = self.fit(values);
        Some([low, high].map(|end| if self.is_log() { 10f64.powf(end) } else { end }))
    }

    pub fn fit(&self, values: impl Iterator<Item = f64>) -> Ruler<'_> {
        if let Some([low, high]) = self
            .range
            .map(|range| range.map(|end| self.transform(end)))
            .filter(|[low, high]| (high - low).is_normal())
        {
            return Ruler { axis: self, low, high };
        }
        let shown = values.map(|value| self.transform(value)).filter(|value| value.abs() < 1e300);
        let [low, high] = shown
            .fold(None, |range: Option<[f64; 2]>, value| {
                Some(range.map_or([value; 2], |[low, high]| [low.min(value), high.max(value)]))
            })
            .unwrap_or_default();
        let margin = match self.scale {
            Scale::Log => (0.05 * (high - low)).max(0.5 * (1.0 - (high - low))),
            _ if high - low > 1e-9 * high.abs() + 1e-290 => 0.05 * (high - low),
            _ if high.abs() > 1e-290 => 0.1 * high.abs(),
            _ => 1.0,
        };
        Ruler { axis: self, low: low - margin, high: high + margin }
    }
}

impl Ruler<'_> {
    pub fn place(&self, value: f64) -> f64 {
        self.place_transformed(self.axis.transform(value))
    }

    fn place_transformed(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Ticks, of which about `most` at most have numbers. Names are shorter, and may be denser.
    pub fn ticks(&self, most: usize) -> Vec<Tick> {
        let ticks = match &self.axis.scale {
            Scale::Linear => self.linear_ticks(most),
            Scale::Log => self.log_ticks(most),
            Scale::Categories(names) => {
                let stride = names.len().div_ceil(3 * most);
                names
                    .iter()
                    .enumerate()
                    .map(|(index, name)| (index as f64, (index % stride == 0).then(|| name.clone())))
                    .collect()
            }
        };
        let ticks =
            ticks.into_iter().map(|(value, label)| Tick { place: self.place_transformed(value), label });
        ticks.filter(|tick| (-1e-9..=1.0 + 1e-9).contains(&tick.place)).collect()
    }

    fn linear_ticks(&self, most: usize) -> Vec<(f64, Option<String>)> {
        let least = (self.high - self.low) / most as f64;
        let decade = least.log10().floor() as i32;
        let (digit, decade) = [1, 2, 5]
            .into_iter()
            .find(|&digit| f64::from(digit) * 10f64.powi(decade) >= least)
            .map_or((1, decade + 1), |digit| (digit, decade));
        let step = f64::from(digit) * 10f64.powi(decade);
        let top = self.low.abs().max(self.high.abs()).log10().floor() as i32;
        let power = if (-3..5).contains(&top) { 0 } else { top };
        let label = |value: f64| {
            let digits = format!("{:.*}", (power - decade).max(0) as usize, value / 10f64.powi(power))
                .replace('-', "−");
            if value == 0.0 {
                "0".to_owned()
            } else if power == 0 {
                digits
            } else {
                format!("{digits}×{}", power_of_ten(power))
            }
        };
        ((self.low / step).floor() as i64..=(self.high / step).ceil() as i64)
            .map(|index| index as f64 * step)
            .map(|value| (value, Some(label(value))))
            .collect()
    }

    fn log_ticks(&self, most: usize) -> Vec<(f64, Option<String>)> {
        let span = self.high - self.low;
        let stride = (span / most as f64).ceil().max(1.0) as i32;
        let digits = if stride == 1 { 1..10 } else { 1..2 };
        let is_fine = span < 2.0 && 3.0 * span <= most as f64;
        let label = |decade: i32, digit: i32| match digit {
            1 | 2 | 5 if is_fine && self.low > -3.0 && self.high < 4.0 => {
                Some(crate::format::short(f64::from(digit) * 10f64.powi(decade)))
            }
            1 => (decade.rem_euclid(stride) == 0).then(|| power_of_ten(decade)),
            2 | 5 if is_fine => Some(format!("{digit}×{}", power_of_ten(decade))),
            _ => None,
        };
        let decades = self.low.floor() as i32..=self.high.ceil() as i32;
        decades
            .flat_map(|decade| {
                digits
                    .clone()
                    .map(move |digit| (f64::from(decade) + f64::from(digit).log10(), label(decade, digit)))
            })
            .collect()
    }
}

fn power_of_ten(power: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let exponent: String = power
        .to_string()
        .chars()
        .map(|c| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]))
        .collect();
    format!("10{exponent}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn labels(axis: &Axis, values: [f64; 2]) -> Vec<String> {
        axis.fit(values.into_iter()).ticks(5).into_iter().filter_map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(&Axis::linear(""), [-0.21, 0.2]), ["−0.2", "−0.1", "0", "0.1", "0.2"]);
        assert_eq!(labels(&Axis::linear(""), [0.0, 2.6e-6]), ["0", "1×10⁻⁶", "2×10⁻⁶"]);
        assert_eq!(labels(&Axis::log(""), [1e-7, 1.0]), ["10⁻⁶", "10⁻⁴", "10⁻²", "10⁰"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn any_data_gets_a_few_labels(a in prop::num::f64::ANY, b in prop::num::f64::ANY) {
            for axis in [Axis::linear(""), Axis::log("")] {
                prop_assert!((1..=8).contains(&labels(&axis, [a, b]).len()));
            }
        }
    }
}
