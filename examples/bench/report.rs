//! Printing results, as a table or as JSON.

use serde::Serialize;

/// What one case took.
pub struct Measurement {
    pub case: String,
    pub ours_us: f64,
    /// The fastest of NVIDIA's routines, and its microseconds.
    pub vendor: Option<(&'static str, f64)>,
    pub floor_us: Option<f64>,
    /// The largest sampled error, in units of u·|A||B|.
    pub error: Option<f64>,
}

impl Measurement {
    /// Our time alone.
    pub fn new(case: &str, ours_us: f64) -> Self {
        Self {
            case: case.into(),
            ours_us,
            vendor: None,
            floor_us: None,
            error: None,
        }
    }
}

#[derive(Serialize)]
struct Line<'a> {
    case: &'a str,
    card: &'a str,
    ours_us: f64,
    vendor_us: Option<f64>,
    vendor: Option<&'a str>,
    ratio: Option<f64>,
    floor_us: Option<f64>,
    error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    met: Option<bool>,
}

pub struct Report<'a> {
    card: &'a str,
    json: bool,
}

impl<'a> Report<'a> {
    pub fn start(card: &'a str, json: bool) -> Self {
        if !json {
            let titles = ["ours_us", "vendor_us", "ratio", "floor_us", "error"];
            print_row(card, titles.map(String::from), "vendor", "");
        }
        Self { card, json }
    }

    pub fn measured(&self, measurement: &Measurement, target_ratio: Option<f64>) {
        let (vendor, vendor_us) = measurement.vendor.unzip();
        let ratio = vendor_us.map(|vendor_us| vendor_us / measurement.ours_us);
        let line = Line {
            case: &measurement.case,
            card: self.card,
            ours_us: measurement.ours_us,
            vendor_us,
            vendor,
            ratio,
            floor_us: measurement.floor_us,
            error: measurement.error,
            target_ratio,
            met: ratio.zip(target_ratio).map(|(ratio, least)| ratio >= least),
        };
        if self.json {
            let text = serde_json::to_string(&line).expect("strings and numbers serialise");
            return println!("{text}");
        }
        let verdict = match target_ratio.zip(line.met) {
            Some((target, true)) => format!("meets {target}"),
            Some((target, false)) => format!("MISSES {target}"),
            None => String::new(),
        };
        let numbers = [
            Some(line.ours_us),
            vendor_us,
            ratio,
            line.floor_us,
            line.error,
        ];
        let numbers = numbers.map(|number| number.map_or("-".into(), |n| format!("{n:.3}")));
        print_row(line.case, numbers, vendor.unwrap_or("-"), &verdict);
    }

    pub fn failed(&self, case: &str, error: &anyhow::Error) {
        let error = format!("{error:#}");
        if self.json {
            let line = serde_json::json!({"case": case, "card": self.card, "failed": error});
            println!("{line}");
        } else {
            println!("{case:<44} FAILED: {error}");
        }
    }
}

fn print_row(
    case: &str,
    [ours, theirs, ratio, floor, error]: [String; 5],
    vendor: &str,
    verdict: &str,
) {
    let numbers = format!("{ours:>12} {theirs:>12} {ratio:>7} {floor:>12} {error:>7}");
    println!(
        "{}",
        format!("{case:<44} {numbers}  {vendor:<16} {verdict}").trim_end()
    );
}
