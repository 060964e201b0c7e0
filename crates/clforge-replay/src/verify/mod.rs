//! Knows what last wrote each byte on the device, and so what a result is and who is to blame for it.
//!
//! `marks` holds that knowledge, `ledger` keeps it up with the calls, `kernel`, `signatures` and `indirect` tell what
//! a launch may write, and `comparison` uses it, with the user's `assumptions`. `unwritten` finds what a launch did not
//! write after all. `numbers` is also a part of each extracted project.

pub mod assumptions;
mod comparison;
mod indirect;
mod kernel;
mod ledger;
mod marks;
mod numbers;
mod signatures;
pub mod unwritten;

pub use self::comparison::Comparison;
pub use self::kernel::{Param, channel_scalar};
pub use self::ledger::Ledger;
pub use self::marks::Source;
pub use self::numbers::{Scalar, Tolerance};

#[cfg(test)]
mod tests {
    use super::numbers::Tally;
    use super::*;

    fn tally(scalar: Scalar, [relative, absolute]: [f64; 2], pair: [&[u8]; 2]) -> Tally {
        let mut tally = Tally::default();
        tally.add(scalar, Tolerance { relative, absolute }, 100, pair);
        tally
    }

    fn agree(tolerance: [f64; 2], one: f32, other: f32) -> bool {
        tally(Scalar::Float(4), tolerance, [&one.to_le_bytes(), &other.to_le_bytes()]).differing
            == 0
    }

    #[test]
    fn a_tolerance_covers_near_values_and_nothing_else() {
        assert!(agree([1e-3, 0.0], 1000.0, 1000.9) && !agree([1e-3, 0.0], 1000.0, 1001.1));
        assert!(agree([0.0, 1e-6], 1e-7, -1e-7) && !agree([0.5, 0.0], 1e-7, -1e-7));
        assert!(agree([1e-9, 0.0], 0.0, -0.0) && !agree([0.0, 0.0], 0.0, -0.0));
        assert!(agree([1e-9, 0.0], f32::NAN, -f32::NAN) && !agree([0.0, 0.0], f32::NAN, -f32::NAN));
        for odd in [f32::NAN, f32::INFINITY] {
            assert!(!agree([2.0, 1e30], 1.0, odd) && !agree([2.0, 1e30], f32::NEG_INFINITY, odd));
        }
        assert_eq!(tally(Scalar::Signed(1), [9.0, 9.0], [&[1], &[2]]).differing, 1);
        assert_eq!(
            tally(Scalar::UnsignedFraction(1), [0.0, 0.004], [&[1, 1], &[2, 3]]).differing,
            1
        );
    }

    #[test]
    fn the_first_difference_is_shown_in_its_type() {
        let first = |scalar, pair| tally(scalar, [0.0; 2], pair).first.unwrap();
        let shown = |offset, one: &str, other: &str| (offset, one.to_owned(), other.to_owned());
        assert_eq!(
            first(Scalar::Float(2), [&[0, 0, 0, 0x3e], &[0, 0, 0, 0xc0]]),
            shown(102, "1.5", "-2.0")
        );
        assert_eq!(first(Scalar::Signed(2), [&[0xfe, 0xff], &[1, 1]]), shown(100, "-2", "257"));
        assert_eq!(first(Scalar::Bits, [&[0, 0, 0, 0, 7], &[0, 0, 0, 0, 8]]), shown(104, "7", "8"));
    }
}
