//! The part of C that cl.xml holds as text: declarations, constant expressions and macros.

mod declaration;
mod define;
mod expression;
mod primitive;
mod tokens;

pub use self::declaration::{CType, Declaration, parse_union};
pub use self::define::Define;
pub use self::expression::{Expression, Number, Scope};
pub use self::primitive::Primitive;
pub use self::tokens::is_identifier;

/// The error says what was expected. The caller knows the file and the line.
pub type Parsed<T> = Result<T, String>;
