//! A callback as a closure, with the function that the driver calls in its place.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, Parts, local};
use crate::emit::api::types;
use crate::emit::rust::{self, comment, ident};
use crate::model::{Element, Length, Model, Param, Role, Shape};

pub fn closure(method: &Arguments, param: &Param, parts: &mut Parts) -> TokenStream {
    let Shape::Callback { params, repeats, .. } = &param.shape else { return quote!(None) };
    let name = local(param);
    let is_count =
        |inner: &&Param| params.iter().any(|other| other.shape.mentions().contains(&&inner.name));
    let shown = params.iter().filter(|inner| !is_count(inner));
    let shown = shown.filter_map(|inner| argument(method.wrapper.model, inner));
    let (declared, values): (Vec<_>, Vec<_>) = shown.unzip();

    let (bound, stored, run) = match repeats {
        true => (quote!(Fn(#(#declared),*) + Send + Sync), quote!(Arc), quote!(again)),
        false => (quote!(FnOnce(#(#declared),*) + Send), quote!(Box), quote!(once)),
    };
    if *repeats {
        parts.notes.push(format!("`{name}` is kept for the life of the process."));
    }
    let mut closure = if param.nullable {
        parts.input(param, quote!(Option<Box<dyn #bound>>));
        if *repeats { quote!(#name.map(Arc::from)) } else { quote!(#name) }
    } else {
        parts.input(param, quote!(impl #bound + 'static));
        quote!(Some(#stored::new(#name)))
    };
    if method.command.role == Some(Role::Build)
        && method.command.returns_status()
        && declared.is_empty()
    {
        closure = quote!(_building.until(#closure));
    }

    let used = |inner: &Param| {
        let text = values.iter().map(TokenStream::to_string).collect::<Vec<_>>().join(" ");
        inner.shape == Shape::UserData
            || text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| local(inner) == word)
    };
    let inputs = params.iter().map(|inner| {
        let name = if used(inner) {
            local(inner)
        } else {
            ident(&format!("_{}", inner.name.to_lowercase()))
        };
        let c_type = rust::c_type(&inner.c_type, &quote!(sys::));
        quote!(#name: #c_type)
    });
    let user_data = params.last().map(local);
    let reads = params.iter().any(|inner| {
        matches!(inner.shape, Shape::Text | Shape::Bytes { .. } | Shape::Array { .. })
    });
    let safety =
        reads.then(|| comment("SAFETY: the driver's pointers are valid while it calls back."));
    let invoke = if reads {
        quote!(unsafe { closure(#(#values),*) })
    } else {
        quote!(closure(#(#values),*))
    };
    parts.before.push(quote! {
        type Closure = #stored<dyn #bound>;
        unsafe extern "system" fn trampoline(#(#inputs),*) {
            #safety
            callback::#run(#user_data, |closure: Closure| #invoke);
        }
        let #name = Ticket::new::<Closure>(#closure);
    });
    parts.after.insert(0, quote!(#name.accepted();));
    quote!(#name.function(trampoline as _))
}

/// Objects are left out: one that is being destroyed must not be touched, and the closure can
/// capture any other.
fn argument(model: &Model, param: &Param) -> Option<(TokenStream, TokenStream)> {
    let name = local(param);
    let items = |item: TokenStream, count: &str| {
        let count = ident(count);
        (quote!(&[#item]), quote!(callback::items(#name as *const #item, #count as _)))
    };
    Some(match &param.shape {
        Shape::Value(of @ Element::Group(_)) => {
            let group = types::element(model, of);
            (group.clone(), quote!(#group::from_raw(#name)))
        }
        Shape::Value(Element::Number(number)) => {
            let number = rust::primitive(*number);
            (quote!(#number), quote!(#name))
        }
        Shape::Text => (quote!(&str), quote!(&callback::text(#name))),
        Shape::Bytes { length: Length::Param(size) } => items(quote!(u8), size),
        Shape::Array { of: Element::Address, length: Length::Param(count) } => {
            items(quote!(*mut c_void), count)
        }
        _ => return None,
    })
}
