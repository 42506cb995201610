use super::*;
use proptest::prelude::*;

fn parse(text: &str) -> Result<Formula, String> {
    Formula::parse(text, &["t"], &mut |name| constant(name).ok_or_else(|| format!("no {name}")))
}

#[test]
fn operators_bind_as_in_mathematics() {
    let cases = [
        ("-t^2", -9.0),
        ("2^3^2", 512.0),
        ("2**-1", 0.5),
        ("1 - 2 - t", -4.0),
        ("12/2/t", 2.0),
        ("2*-t + 1", -5.0),
        ("1e-1*10 + .5E+1", 6.0),
        ("max(t, 4) * step(t - 3)", 4.0),
    ];
    for (text, value) in cases {
        assert_eq!(parse(text).unwrap().evaluate(&[3.0])[0], value, "{text}");
    }
}

#[test]
fn every_slope_matches_central_differences() {
    let unary = UNARY.iter().map(|(name, _)| format!("{name}(t*t + t/3)"));
    let binary = BINARY.iter().map(|(name, _)| format!("{name}(2*t, 1/(1 + t) - t)"));
    for text in unary.chain(binary) {
        let at = |time| parse(&text).unwrap().evaluate(&[time]);
        let difference = (at(0.4 + 1e-6)[0] - at(0.4 - 1e-6)[0]) / 2e-6;
        assert!((at(0.4)[1] - difference).abs() < 1e-7, "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    let deep = "(".repeat(1000);
    let cases =
        [("2t", "needs `*`"), ("sine(t)", "`sin`"), ("(t", "`)`"), ("t t", "operator"), (&deep, "nested")];
    for (text, phrase) in cases {
        assert!(parse(text).unwrap_err().contains(phrase), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(3000))]
    #[test]
    fn brackets_never_change_a_formula(text in "([-+*/^(), .]|t|1|e|2e|min\\(|sin\\(|é){0,9}") {
        if let Ok(formula) = parse(&text) {
            let bits = |formula: Formula| formula.evaluate(&[0.7]).map(f64::to_bits);
            prop_assert_eq!(bits(formula), bits(parse(&format!("({text})")).unwrap()));
        }
    }
}
