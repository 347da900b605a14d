//! Numbers as people read them. An unknown figure is a dash, never a zero.

pub const UNKNOWN: &str = "–";

pub fn or_unknown<T>(value: Option<T>, format: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), format)
}

/// An exact count with its thousands marked: `1,234,567`.
pub fn exact(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// An exact count of things: `1 sample`, `1,200 samples`.
pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", exact(count), if count == 1 { "" } else { "s" })
}

/// A count to three digits: `812`, `9.00M`.
pub fn count(count: u64) -> String {
    scaled(count as f64, 1000.0, &["", "k", "M", "G", "T", "P"])
}

pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"])
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        0.9995.. => format!("{} s", figure(seconds)),
        0.000_999_5.. => format!("{} ms", figure(seconds * 1e3)),
        _ => format!("{} µs", figure(seconds * 1e6)),
    }
}

/// A share from 0 to 1. One that is small but not nothing says so.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 { "<0.1%".to_owned() } else { format!("{:.1}%", share * 100.0) }
}

pub fn whole_percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// A relative change: `+3.2%`.
pub fn change(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}

pub fn speedup(ratio: f64) -> String {
    if ratio < 0.1 { format!("{ratio:.3}x") } else { format!("{ratio:.2}x") }
}

/// A number to three digits, or to two decimals when it is below one.
pub fn figure(value: f64) -> String {
    match value.abs() {
        99.95.. => format!("{value:.0}"),
        9.995.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    if unit == 0 { format!("{value}{}", units[0]) } else { format!("{}{}", figure(value), units[unit]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_round_into_the_next_unit() {
        assert_eq!([count(999), count(999_700), count(12_340)], ["999", "1.00M", "12.3k"]);
        assert_eq!([bytes(812), bytes(32 << 10), bytes(3 << 19)], ["812 B", "32.0 KiB", "1.50 MiB"]);
        assert_eq!([seconds(0.9999), seconds(0.21), seconds(0.000_05)], ["1.00 s", "210 ms", "50.0 µs"]);
        assert_eq!([exact(0), exact(1000), exact(123_456_789)], ["0", "1,000", "123,456,789"]);
    }

    #[test]
    fn little_and_unknown_differ_from_nothing() {
        assert_eq!([percent(0.0), percent(0.0001), or_unknown(None, percent)], ["0.0%", "<0.1%", "–"]);
    }
}
