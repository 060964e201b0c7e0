//! Quantities for people: three or four digits and a unit.

fn scaled(amount: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (amount as f64, 0);
    while value >= step - 0.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals =
        if unit == 0 { 0 } else { usize::from(value < 99.95) + usize::from(value < 9.995) };
    format!("{value:.decimals$} {}", units[unit])
}

pub fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "us", "ms", "s"])
}

pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

pub fn rate(bytes_per_second: u64) -> String {
    scaled(bytes_per_second, 1000.0, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

/// Such as `1 call` or `3 calls`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_on_to_the_next_unit() {
        let times = [0, 999, 1_000, 9_996, 999_700, 12_340_000, 7_200_000_000_000].map(time);
        assert_eq!(times, ["0 ns", "999 ns", "1.00 us", "10.0 us", "1.00 ms", "12.3 ms", "7200 s"]);
        assert_eq!([1023, 1 << 20].map(size), ["1023 B", "1.00 MiB"]);
    }
}
