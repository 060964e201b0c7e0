//! C's arithmetic types, as OpenCL's ABI fixes them.

pub use crate::schema::Primitive;

impl Primitive {
    pub fn from_c(name: &str) -> Option<Self> {
        Some(match name {
            "char" | "signed char" | "int8_t" => Self::I8,
            "unsigned char" | "uint8_t" => Self::U8,
            "short" | "int16_t" => Self::I16,
            "unsigned short" | "uint16_t" => Self::U16,
            "int" | "int32_t" => Self::I32,
            "unsigned int" | "uint32_t" => Self::U32,
            "int64_t" => Self::I64,
            "uint64_t" => Self::U64,
            "intptr_t" => Self::Isize,
            "size_t" | "uintptr_t" => Self::Usize,
            "float" => Self::F32,
            "double" => Self::F64,
            _ => return None,
        })
    }

    pub fn c_name(self) -> &'static str {
        self.names().0
    }

    pub fn rust_name(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::I8 => ("int8_t", "i8"),
            Self::U8 => ("uint8_t", "u8"),
            Self::I16 => ("int16_t", "i16"),
            Self::U16 => ("uint16_t", "u16"),
            Self::I32 => ("int32_t", "i32"),
            Self::U32 => ("uint32_t", "u32"),
            Self::I64 => ("int64_t", "i64"),
            Self::U64 => ("uint64_t", "u64"),
            Self::Isize => ("intptr_t", "isize"),
            Self::Usize => ("size_t", "usize"),
            Self::F32 => ("float", "f32"),
            Self::F64 => ("double", "f64"),
        }
    }

    pub fn bits(self, pointer_bits: u32) -> u32 {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
            Self::Isize | Self::Usize => pointer_bits,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// What a C cast of `value` to this integer type gives.
    pub fn wrap(self, value: i128, pointer_bits: u32) -> i128 {
        let spare = 128 - self.bits(pointer_bits);
        let high = value << spare;
        if self.is_signed() { high >> spare } else { (high as u128 >> spare) as i128 }
    }
}
