//! Compares memory as numbers.

/// How to read memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An integer of this many bytes.
    Signed(usize),
    Unsigned(usize),
    /// The same, standing for a fraction of its greatest value.
    SignedFraction(usize),
    UnsignedFraction(usize),
    /// A `half`, a `float` or a `double`.
    Float(usize),
    /// Four bytes of an unknown type.
    Bits,
}

/// Two floating-point values agree if they differ by no more than `absolute` plus `relative` times the larger.
/// Without any tolerance, their bits must be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

/// What comparing has found so far.
#[derive(Debug, Default)]
pub struct Tally {
    pub values: u64,
    pub tolerated: u64,
    pub differing: u64,
    /// The offset of the first value that differs, what it should be, and what it is.
    pub first: Option<(usize, String, String)>,
    /// Each part alone would let all finite floating-point values agree.
    pub largest: Tolerance,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
            Self::SignedFraction(size) | Self::UnsignedFraction(size) => size,
            Self::Bits => 4,
        }
    }

    pub(crate) fn bits(bytes: &[u8]) -> u64 {
        bytes.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }

    fn signed(self, bits: u64) -> i64 {
        let spare = 64 - 8 * self.size();
        (bits << spare).cast_signed() >> spare
    }

    pub(crate) fn real(self, bits: u64) -> Option<f64> {
        let greatest = u64::MAX >> (64 - 8 * self.size());
        Some(match self {
            Self::Float(2) => half(bits),
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
            Self::SignedFraction(_) => self.signed(bits) as f64 / (greatest / 2) as f64,
            Self::UnsignedFraction(_) => bits as f64 / greatest as f64,
            Self::Signed(_) | Self::Unsigned(_) | Self::Bits => return None,
        })
    }

    pub(crate) fn show(self, bits: u64) -> String {
        match (self, self.real(bits)) {
            (_, Some(real)) if real.is_nan() => format!("NaN ({bits:#x})"),
            (Self::Float(8), Some(real)) => format!("{real:?}"),
            (Self::Float(_), Some(real)) => format!("{:?}", real as f32),
            (Self::Signed(_) | Self::SignedFraction(_), _) => self.signed(bits).to_string(),
            (Self::Bits, _) => format!("{bits:#010x}"),
            _ => bits.to_string(),
        }
    }
}

fn half(bits: u64) -> f64 {
    let fraction = (bits & 0x3ff) as f64 / 1024.0;
    let magnitude = match (bits >> 10 & 0x1f) as i32 {
        0 => fraction * 2_f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2_f64.powi(exponent - 15),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

impl Tally {
    /// Compares values that start at `offset`. What is left of a value at the end counts as bytes.
    pub fn add(&mut self, scalar: Scalar, tolerance: Tolerance, offset: usize, pair: [&[u8]; 2]) {
        let ([expected, actual], size) = (pair, scalar.size());
        let whole = expected.len() / size * size;
        self.values += (whole / size) as u64;
        if expected[..whole] != actual[..whole] {
            let values = expected.chunks_exact(size).zip(actual.chunks_exact(size));
            for (index, (expected, actual)) in values.enumerate() {
                let bits = [expected, actual].map(Scalar::bits);
                if bits[0] != bits[1] {
                    self.unequal(scalar, tolerance, offset + index * size, bits);
                }
            }
        }
        if whole < expected.len() {
            self.add(Scalar::Unsigned(1), tolerance, offset + whole, pair.map(|it| &it[whole..]));
        }
    }

    /// The same for vectors of three, whose fourth lane is undefined. Gives the number of bytes that it compared.
    pub fn add_triples(
        &mut self,
        scalar: Scalar,
        tolerance: Tolerance,
        offset: usize,
        pair: [&[u8]; 2],
    ) -> usize {
        let (size, end, mut bytes) = (scalar.size(), offset + pair[0].len(), 0);
        for vector in (offset - offset % (4 * size)..end).step_by(4 * size) {
            let [from, to] = [vector, vector + 3 * size].map(|at| at.clamp(offset, end) - offset);
            self.add(scalar, tolerance, offset + from, pair.map(|it| &it[from..to]));
            bytes += to - from;
        }
        bytes
    }

    fn unequal(&mut self, scalar: Scalar, tolerance: Tolerance, offset: usize, bits: [u64; 2]) {
        let agrees = scalar.real(bits[0]).zip(scalar.real(bits[1])).is_some_and(|(one, other)| {
            let (gap, larger) = ((one - other).abs(), one.abs().max(other.abs()));
            if !gap.is_finite() {
                return one.is_nan() && other.is_nan();
            }
            self.largest.absolute = self.largest.absolute.max(gap);
            self.largest.relative = self.largest.relative.max(gap / larger);
            gap <= tolerance.absolute + tolerance.relative * larger
        });
        if agrees && tolerance != Tolerance::default() {
            self.tolerated += 1;
        } else {
            self.differing += 1;
            self.first.get_or_insert_with(|| (offset, scalar.show(bits[0]), scalar.show(bits[1])));
        }
    }
}
