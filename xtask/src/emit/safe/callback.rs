//! A callback as a closure, with the function that the driver calls in its place.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, Parts, local};
use crate::emit::api::types;
use crate::emit::rust::{self, comment, ident};
use crate::model::{Element, Length, Model, Param, Role, Shape};

/// If a closure can stand for this callback, the parameter that carries it. It must be told all that is [`shown`].
pub fn closure_data<'p>(model: &Model, param: &'p Param) -> Option<&'p String> {
    let Shape::Callback { params, user_data, .. } = &param.shape else { return None };
    user_data
        .as_ref()
        .filter(|_| shown(params).all(|inner| argument(model, params, inner).is_some()))
}

/// A single object is left out: one that is being destroyed must not be touched, and the closure can
/// capture any other. A slice tells its own count.
fn shown(params: &[Param]) -> impl Iterator<Item = &Param> {
    params.iter().filter(|inner| {
        inner.shape != Shape::UserData
            && !matches!(inner.shape, Shape::Value(Element::Handle(_)))
            && !params.iter().any(|other| other.shape.mentions().contains(&&inner.name))
    })
}

pub fn closure(method: &Arguments, param: &Param, parts: &mut Parts) -> TokenStream {
    let Shape::Callback { params, repeats, .. } = &param.shape else { return quote!(None) };
    let name = local(param);
    let arguments = shown(params).filter_map(|it| argument(method.wrapper.model, params, it));
    let (declared, values): (Vec<_>, Vec<_>) = arguments.unzip();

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
        inner.shape == Shape::UserData
            || shown(params).any(|it| it == inner || it.shape.mentions().contains(&&inner.name))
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
    let reads = shown(params).any(|inner| !matches!(inner.shape, Shape::Value(_)));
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

/// Its type in the closure, and its value.
fn argument(model: &Model, params: &[Param], param: &Param) -> Option<(TokenStream, TokenStream)> {
    let name = local(param);
    let items = |item: TokenStream, count: &str| {
        let count = local(params.iter().find(|other| other.name == count)?);
        Some((quote!(&[#item]), quote!(callback::items(#name as *const #item, #count as _))))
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
        Shape::Bytes { length: Length::Param(size) } => items(quote!(u8), size)?,
        Shape::Array { of: Element::Address, length: Length::Param(count) } => {
            items(quote!(*mut c_void), count)?
        }
        Shape::Array { of: Element::Number(number), length: Length::Param(count) } => {
            let number = rust::primitive(*number);
            items(quote!(#number), count)?
        }
        _ => return None,
    })
}
