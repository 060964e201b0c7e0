//! Constant expressions, evaluated as a C compiler would.

use std::fmt;

use super::tokens::{Tokens, is_identifier};
use super::{Parsed, Primitive};

/// Binary operators, from the loosest binding to the tightest.
const PRECEDENCE: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*"]];

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Literal(Number),
    Name(String),
    Cast(String, Box<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(Box<Expression>, &'static str, Box<Expression>),
    /// With 32-bit pointers, and with 64-bit pointers.
    ByPointerWidth(Box<Expression>, Box<Expression>),
}

/// A value with its C type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128, Primitive),
    Float(f64, Primitive),
}

/// What the names in an expression mean.
pub trait Scope {
    fn pointer_bits(&self) -> u32;
    fn primitive(&self, type_name: &str) -> Option<Primitive>;
    fn constant(&mut self, name: &str) -> Parsed<Number>;
}

impl Expression {
    pub fn parse(text: &str) -> Parsed<Self> {
        Tokens::parse(text, expression)
    }

    /// The constants and parameters that it uses, from left to right.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Cast(_, inner) | Self::Unary(_, inner) => inner.names(),
            Self::Binary(left, _, right) | Self::ByPointerWidth(left, right) => {
                [left.names(), right.names()].concat()
            }
        }
    }

    pub fn evaluate(&self, scope: &mut dyn Scope) -> Parsed<Number> {
        let bits = scope.pointer_bits();
        match self {
            Self::Literal(number) => Ok(*number),
            Self::Name(name) if name == "SIZE_MAX" => {
                Ok(Number::Integer(-1, Primitive::I32).cast(Primitive::Usize, bits))
            }
            Self::Name(name) => scope.constant(name),
            Self::Cast(name, inner) => {
                let to = scope.primitive(name).ok_or(format!("`{name}` is no arithmetic type"))?;
                Ok(inner.evaluate(scope)?.cast(to, bits))
            }
            Self::Unary(operator, inner) => {
                let (left, operator) = if *operator == "~" { (-1, "^") } else { (0, *operator) };
                Number::Integer(left, Primitive::I32).apply(operator, inner.evaluate(scope)?, bits)
            }
            Self::Binary(left, operator, right) => {
                left.evaluate(scope)?.apply(operator, right.evaluate(scope)?, bits)
            }
            Self::ByPointerWidth(narrow, wide) => {
                if bits == 32 { narrow } else { wide }.evaluate(scope)
            }
        }
    }
}

impl Number {
    pub fn primitive(self) -> Primitive {
        let (Self::Integer(_, primitive) | Self::Float(_, primitive)) = self;
        primitive
    }

    pub fn cast(self, to: Primitive, pointer_bits: u32) -> Self {
        let (integer, float) = match self {
            Self::Integer(value, _) => (value, value as f64),
            Self::Float(value, _) => (value as i128, value),
        };
        match to {
            Primitive::F32 => Self::Float(f64::from(float as f32), to),
            Primitive::F64 => Self::Float(float, to),
            _ => Self::Integer(to.wrap(integer, pointer_bits), to),
        }
    }

    fn apply(self, operator: &str, other: Self, bits: u32) -> Parsed<Self> {
        let rank = |primitive: &Primitive| {
            (primitive.is_float(), primitive.bits(bits), !primitive.is_signed())
        };
        let shifts = matches!(operator, "<<" | ">>");
        let right_type = if shifts { Primitive::I32 } else { other.primitive() };
        let types = [self.primitive(), right_type].into_iter();
        let common = types.fold(Primitive::I32, |a, b| if rank(&b) > rank(&a) { b } else { a });

        let result = match (self.cast(common, bits), other.cast(common, bits)) {
            (Self::Integer(left, _), Self::Integer(right, _)) => {
                if shifts && !(0..i128::from(common.bits(bits))).contains(&right) {
                    return Err(format!("{} cannot be shifted by {right}", common.c_name()));
                }
                let value = match operator {
                    "|" => left | right,
                    "^" => left ^ right,
                    "&" => left & right,
                    "<<" => left << right,
                    ">>" => left >> right,
                    "+" => left + right,
                    "-" => left - right,
                    _ => left.wrapping_mul(right),
                };
                Self::Integer(value, common)
            }
            (Self::Float(left, _), Self::Float(right, _)) => match operator {
                "+" => Self::Float(left + right, common),
                "-" => Self::Float(left - right, common),
                "*" => Self::Float(left * right, common),
                _ => return Err(format!("`{operator}` needs integers")),
            },
            _ => unreachable!("both sides were cast to one type"),
        };
        Ok(result.cast(common, bits))
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let hexadecimal = text.strip_prefix("0x");
        if hexadecimal.is_none() && text.contains(['.', 'e']) {
            return Some(match text.strip_suffix('f') {
                Some(digits) => Self::Float(digits.parse::<f32>().ok()?.into(), Primitive::F32),
                None => Self::Float(text.parse().ok()?, Primitive::F64),
            });
        }
        let octal = text.starts_with('0');
        let radix = if hexadecimal.is_some() {
            16
        } else if octal {
            8
        } else {
            10
        };
        let digits = hexadecimal.unwrap_or(&text).trim_end_matches(['u', 'l']);
        let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
        let allowed = |primitive: &Primitive| {
            primitive.wrap(value, 64) == value
                && !(text.contains('u') && primitive.is_signed())
                && !(text.contains('l') && primitive.bits(64) < 64)
                && (text.contains('u') || radix != 10 || *primitive != Primitive::U32)
        };
        let types = [Primitive::I32, Primitive::U32, Primitive::I64, Primitive::U64];
        Some(Self::Integer(value, types.into_iter().find(allowed)?))
    }
}

pub(super) fn expression(tokens: &mut Tokens) -> Parsed<Expression> {
    binary(tokens, 0)
}

fn binary(tokens: &mut Tokens, level: usize) -> Parsed<Expression> {
    let Some(operators) = PRECEDENCE.get(level) else { return tokens.nested(operand) };
    let mut left = binary(tokens, level + 1)?;
    while let Some(operator) = operators.iter().find(|operator| tokens.take(operator)) {
        left = Expression::Binary(Box::new(left), operator, Box::new(binary(tokens, level + 1)?));
    }
    Ok(left)
}

fn operand(tokens: &mut Tokens) -> Parsed<Expression> {
    if let Some(operator) = ["+", "-", "~"].into_iter().find(|operator| tokens.take(operator)) {
        return Ok(Expression::Unary(operator, Box::new(tokens.nested(operand)?)));
    }
    // Only a name tells `(cl_long) -1` from `(count) - 1`, and OpenCL's types start with `cl_`.
    if let ["(", name, ")", ..] = *tokens.rest()
        && (name.starts_with("cl_") || Primitive::from_c(name).is_some())
    {
        tokens.advance(3);
        return Ok(Expression::Cast(name.to_owned(), Box::new(tokens.nested(operand)?)));
    }
    if tokens.take("(") {
        let inner = expression(tokens)?;
        return tokens.expect(")").map(|()| inner);
    }
    if let Some(name) = tokens.take_if(is_identifier) {
        return Ok(Expression::Name(name.to_owned()));
    }
    let number = tokens.peek().and_then(Number::parse);
    let number = number.ok_or_else(|| tokens.expected("a name or a number of at most 64 bits"))?;
    tokens.advance(1);
    Ok(Expression::Literal(number))
}

/// Small numbers in decimal, and the rest as the specification writes names and bits.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(value @ ..0x100, _) => write!(f, "{value}"),
            Self::Integer(value, _) => write!(f, "{value:#X}"),
            // C has no word for infinity.
            Self::Float(f64::INFINITY, _) => f.write_str("1e500"),
            Self::Float(value, Primitive::F32) => write!(f, "{:?}", value as f32),
            Self::Float(value, _) => write!(f, "{value:?}"),
        }
    }
}

/// Writes C, with every operation in parentheses.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(number) => {
                let suffix = match number.primitive() {
                    Primitive::U32 => "U",
                    Primitive::I64 => "LL",
                    Primitive::U64 => "ULL",
                    Primitive::F32 => "f",
                    _ => "",
                };
                write!(f, "{number}{suffix}")
            }
            Self::Name(name) => f.write_str(name),
            Self::Cast(name, inner) => write!(f, "(({name}){inner})"),
            Self::Unary(operator, inner) => write!(f, "({operator}{inner})"),
            Self::Binary(left, operator, right) => write!(f, "({left} {operator} {right})"),
            Self::ByPointerWidth(narrow, wide) => {
                write!(f, "(sizeof(void*) == 4 ? {narrow} : {wide})")
            }
        }
    }
}
