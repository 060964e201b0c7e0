//! What the compiled `clforge-sys` says, as C expressions with the values that they must have.

use std::ffi::c_void;
use std::mem::offset_of;

use clforge_mock::*;
use clforge_sys::*;

pub struct Fact {
    /// Headers without this name have nothing to compare with.
    pub name: &'static str,
    /// The field or the slot, which the headers must have too.
    pub member: Option<&'static str>,
    pub expression: String,
    pub value: i128,
}

/// A Rust type as C spells it.
trait Spelled {
    fn c() -> String;
}

macro_rules! spell {
    ($($type:ty = $c:expr),*) => {$(
        impl Spelled for $type {
            fn c() -> String {
                $c.into()
            }
        }
    )*};
}

// Rust's `c_char` is `i8` here, and no parameter is a `cl_char`.
spell!(i8 = "char", i16 = "int16_t", i32 = "int32_t", i64 = "int64_t", isize = "intptr_t");
spell!(u8 = "uint8_t", u16 = "uint16_t", u32 = "uint32_t", u64 = "uint64_t", usize = "size_t");
spell!(f32 = "float", f64 = "double", () = "void", c_void = "void");
spell!(cl_icd_dispatch = "cl_icd_dispatch");

macro_rules! spell_opaque {
    ($($name:ident)*) => {$(
        spell!($name = match stringify!($name) {
            tag if tag.starts_with('_') => format!("struct {tag}"),
            name => name.to_owned(),
        });
    )*};
}
with_every_opaque!(spell_opaque);

macro_rules! spell_structs {
    ($($name:ident $rust:ident $fields:tt)*) => { spell!($($name = stringify!($name)),*); };
}
with_every_struct!(spell_structs);

impl<T: Spelled> Spelled for *mut T {
    fn c() -> String {
        format!("typeof({} *)", T::c())
    }
}

impl<T: Spelled> Spelled for *const T {
    fn c() -> String {
        format!("typeof({} const *)", T::c())
    }
}

impl<T: Spelled, const N: usize> Spelled for [T; N] {
    fn c() -> String {
        format!("typeof({}[{N}])", T::c())
    }
}

impl<T: Spelled> Spelled for Option<T> {
    fn c() -> String {
        T::c()
    }
}

macro_rules! spell_functions {
    (@one $($arg:ident)*) => {
        impl<R: Spelled, $($arg: Spelled),*> Spelled for unsafe extern "system" fn($($arg),*) -> R {
            fn c() -> String {
                let params: &[String] = &[$($arg::c()),*];
                let params = if params.is_empty() { "void".into() } else { params.join(", ") };
                format!("typeof({} (*)({params}))", R::c())
            }
        }
    };
    () => { spell_functions!(@one); };
    ($first:ident $($rest:ident)*) => {
        spell_functions!(@one $first $($rest)*);
        spell_functions!($($rest)*);
    };
}
spell_functions!(A B C D E F G H I J K L M N O P);

trait Number {
    fn fact(self, name: &'static str) -> Fact;
}

macro_rules! numbers {
    ($($type:ty),*; $this:ident, $name:ident => $fact:expr) => {$(
        impl Number for $type {
            fn fact(self, $name: &'static str) -> Fact {
                let $this = self;
                $fact
            }
        }
    )*};
}
numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize; this, name => {
    fact(name, name.into(), this as i128)
});
numbers!(f32, f64; this, name => {
    let bits = if this.is_nan() { 0 } else { (this as f64).to_bits() };
    fact(name, format!("bits({name})"), bits.into())
});

fn fact(name: &'static str, expression: String, value: i128) -> Fact {
    Fact { name, member: None, expression, value }
}

fn has_type<T: Spelled>(name: &'static str, c: &str) -> Fact {
    fact(name, format!("__builtin_types_compatible_p({c}, {})", T::c()), 1)
}

fn layout<T>(name: &'static str) -> [Fact; 2] {
    [
        fact(name, format!("sizeof({name})"), size_of::<T>() as i128),
        fact(name, format!("_Alignof({name})"), align_of::<T>() as i128),
    ]
}

fn field<S, T: Spelled>(
    name: &'static str,
    member: &'static str,
    offset: usize,
    _: fn(S) -> T,
) -> [Fact; 2] {
    let member = member.trim_start_matches("r#");
    let offset = fact(name, format!("offsetof({name}, {member})"), offset as i128);
    let same_type = has_type::<T>(name, &format!("typeof((({name} *)0)->{member})"));
    [offset, same_type].map(|fact| Fact { member: Some(member), ..fact })
}

fn lanes<V, T: Spelled>(name: &'static str, _: fn(V) -> T) -> Fact {
    let mut fact = has_type::<T>(name, &format!("typeof((({name} *)0)->s)"));
    fact.expression = fact.expression.replace("typeof(char[", "typeof(signed char[");
    fact
}

pub fn constants() -> Vec<Fact> {
    macro_rules! each {
        ($($name:ident)*) => { vec![$($name.fact(stringify!($name))),*] };
    }
    with_every_constant!(each)
}

pub fn macros() -> Vec<Fact> {
    let mut facts = Vec::new();
    for first in [0, 3, 1023, 1024, 0x1234_5678, u32::MAX] {
        macro_rules! each {
            ($($name:ident($($param:ident)*))*) => {$({
                let mut next = (0..).map(|index| first.rotate_left(index) ^ index);
                $(let $param = next.next().unwrap();)*
                let args = [$(format!("{}u", $param)),*].join(", ");
                let name = stringify!($name);
                facts.push(fact(name, format!("{name}({args})"), $name($($param),*).into()));
            })*};
        }
        with_every_macro!(each);
    }
    facts
}

pub fn types() -> Vec<Fact> {
    let mut facts = Vec::new();
    macro_rules! typedefs {
        ($($name:ident)*) => {$(
            facts.extend(layout::<$name>(stringify!($name)));
            facts.push(match stringify!($name) {
                "cl_char" => fact("cl_char", "(cl_char)-1".into(), cl_char::from_ne_bytes([255]).into()),
                name => has_type::<$name>(name, name),
            });
        )*};
    }
    macro_rules! vectors {
        ($($name:ident)*) => {$(
            facts.extend(layout::<$name>(stringify!($name)));
            facts.push(lanes(stringify!($name), |vector: $name| vector.0));
        )*};
    }
    with_every_typedef!(typedefs);
    with_every_vector!(vectors);
    facts
}

pub fn structs() -> Vec<Fact> {
    let mut facts = Vec::new();
    macro_rules! each {
        ($($name:ident $rust:ident($($field:ident)*))*) => {$(
            facts.extend(layout::<$name>(stringify!($name)));
            $(facts.extend(field(
                stringify!($name), stringify!($field), offset_of!($name, $field), |it: $name| it.$field,
            ));)*
        )*};
    }
    with_every_struct!(each);
    facts
}

/// Each against its prototype, and against the type that the headers give an extension's pointer.
pub fn functions() -> Vec<Fact> {
    let mut facts = Vec::new();
    macro_rules! each {
        ($($type:ident)*) => {$(
            let name = stringify!($type).trim_end_matches("_fn");
            facts.push(has_type::<$type>(name, &format!("typeof(&{name})")));
            facts.push(has_type::<$type>(stringify!($type), stringify!($type)));
        )*};
    }
    with_every_function_type!(each);
    facts
}

/// Only offsets, since the headers leave the slots of other systems untyped.
pub fn slots() -> Vec<Fact> {
    macro_rules! each {
        ($($name:ident)*) => { [$((stringify!($name), offset_of!(cl_icd_dispatch, $name))),*] };
    }
    let slot = |(member, offset): (&'static str, usize)| {
        let listed = cl_icd_dispatch::NAMES[offset / size_of::<usize>()];
        assert_eq!(listed.to_str(), Ok(member));
        let expression = format!("offsetof(cl_icd_dispatch, {member})");
        Fact { member: Some(member), ..fact("cl_icd_dispatch", expression, offset as i128) }
    };
    with_every_slot!(each).map(slot).into()
}
