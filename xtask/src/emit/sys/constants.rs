//! Constants, and macros as functions.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use crate::c::{Expression, Number};
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{self, Modules, doc, gate, ident, number};
use crate::model::{CType, Constant, Model, Value};

pub fn emit(model: &Model, sources: &mut Sources) {
    let mut modules = Modules::default();
    for (name, constant) in &model.constants {
        let about = doc(&docs::availability(model, &constant.origin));
        let (name, gate) = (ident(name), gate(&constant.origin));
        let c_type = rust::c_type(&CType::named(&constant.c_type), &quote!());
        let (value, deprecation) = (value(model, constant), rust::deprecation(&constant.origin));
        let exact = matches!(constant.value, Value::Float(_))
            .then(|| quote!(#[allow(clippy::approx_constant)]));
        modules.push(
            constant.origin.vendor(),
            quote!(#about #gate #deprecation #exact pub const #name: #c_type = #value;),
        );
    }
    let subject = "Constants, each of the type that it is most often passed as";
    modules.write(
        sources,
        "constants",
        subject,
        quote!(
            use std::ffi::c_char;
            use crate::*;
        ),
    );

    let macros = model.macros.iter().map(|(name, declared)| {
        let about = doc(&docs::availability(model, &declared.origin));
        let (name, gate) = (ident(name), gate(&declared.origin));
        let params = declared.params.iter().map(|param| ident(param));
        let body = Expression::parse(&declared.body).expect("resolving has read it");
        let body = arithmetic(&body, &declared.params);
        let deprecation = rust::deprecation(&declared.origin);
        quote!(#about #gate #deprecation pub const fn #name(#(#params: u32),*) -> u32 { #body })
    });
    sources.add("macros", "C's function-like macros.", quote!(#(#macros)*));
}

fn value(model: &Model, constant: &Constant) -> TokenStream {
    match &constant.value {
        Value::Unsigned(value) => number(*value).into_token_stream(),
        Value::Negative(value) => Literal::i64_unsuffixed(*value).into_token_stream(),
        Value::Float(text) => {
            let float = model.primitive(&constant.c_type).map(rust::primitive);
            match text.as_str() {
                "NaN" => quote!(#float::NAN),
                "inf" => quote!(#float::INFINITY),
                "-inf" => quote!(#float::NEG_INFINITY),
                digits => digits.parse().expect("Rust printed it"),
            }
        }
        Value::ByPointerWidth { bits32, bits64 } => {
            let literal = |bits: &u64| format!("{bits:#X}_u64").parse::<Literal>().ok();
            let (narrow, wide) = (literal(bits32), literal(bits64));
            quote!((if size_of::<usize>() == 4 { #narrow } else { #wide }) as _)
        }
    }
}

fn arithmetic(expression: &Expression, params: &[String]) -> TokenStream {
    let operand = |inner: &Expression| {
        let code = arithmetic(inner, params);
        if matches!(inner, Expression::Binary(_, "&" | "|" | "^", _)) {
            quote!((#code))
        } else {
            code
        }
    };
    match expression {
        Expression::Name(name) if params.contains(name) => ident(name).into_token_stream(),
        Expression::Name(name) => {
            let name = ident(name);
            quote!(crate::#name)
        }
        Expression::Literal(Number::Integer(value, _)) => number(*value as u64).into_token_stream(),
        Expression::Binary(left, operator @ ("&" | "|" | "^"), right) => {
            let operator: TokenStream = operator.parse().expect("Rust has C's binary operators");
            let (left, right) = (operand(left), operand(right));
            quote!(#left #operator #right)
        }
        // C's unsigned arithmetic wraps, where Rust's operators panic or do not compile.
        Expression::Binary(left, operator, right) => {
            let method = ident(match *operator {
                "+" => "wrapping_add",
                "-" => "wrapping_sub",
                "<<" => "wrapping_shl",
                ">>" => "wrapping_shr",
                _ => "wrapping_mul",
            });
            let (left, right) = (arithmetic(left, params), arithmetic(right, params));
            quote!(u32::#method(#left, #right))
        }
        other => unreachable!("resolving refuses `{other}` in a macro"),
    }
}
