//! Parameters that the driver reads.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, Parts, is_const, local};
use super::hazards::is_raw_block;
use super::method::is_checked_memory;
use super::{callback, properties};
use crate::emit::api::types;
use crate::emit::rust::{self, decimal, ident};
use crate::model::{Direction, Element, Guard, Length, Param, Part, Primitive, Shape};

impl Arguments<'_> {
    pub fn input(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        let (model, name) = (self.wrapper.model, local(param));
        let (declared, arg) = match &param.shape {
            Shape::Value(Element::Handle(handle)) => return self.object(param, handle, parts),
            Shape::Value(of @ Element::Group(_)) if types::is_bool(model, of) => {
                (quote!(bool), quote!(#name.into()))
            }
            Shape::Value(of @ Element::Group(_)) => {
                (types::element(model, of), quote!(#name.raw()))
            }
            Shape::Value(Element::Number(number)) => {
                let number = rust::primitive(*number);
                (quote!(#number), quote!(#name))
            }
            Shape::Memory { .. } if is_checked_memory(param) => {
                return self.slice_of_memory(param, parts);
            }
            _ if callback::closure_data(model, param).is_some() => {
                return callback::closure(self, param, parts);
            }
            _ if !param.is_copied() => return self.raw(param, parts),
            Shape::One(of @ Element::Struct(c_name))
                if types::is_plain(model, c_name) && is_const(param) =>
            {
                let of = types::element(model, of);
                if param.nullable {
                    parts.before.push(quote!(let #name = #name.map(|it| it.raw());));
                    (
                        quote!(Option<&#of>),
                        quote!(#name.as_ref().map_or(ptr::null(), ptr::from_ref)),
                    )
                } else {
                    parts.before.push(quote!(let #name = #name.raw();));
                    (quote!(&#of), quote!(&#name))
                }
            }
            Shape::Array {
                of: Element::Number(Primitive::Usize),
                length: Length::Fixed(count),
            } if is_const(param) => {
                let count = decimal(*count);
                if param.nullable {
                    parts.before.push(quote!(let #name = #name.map(padded);));
                    (
                        quote!(Option<[usize; #count]>),
                        quote!(#name.as_ref().map_or(ptr::null(), |it| it.as_ptr().cast())),
                    )
                } else {
                    parts.before.push(quote!(let #name = padded(#name);));
                    (quote!([usize; #count]), quote!(#name.as_ptr().cast()))
                }
            }
            Shape::Bytes { length: Length::Param(size) } if self.is_kernel_arg(param) => {
                let size = self.named(size);
                parts.before.push(quote!(call.peers(&#name)?; let (#size, #name) = #name.raw();));
                parts.folds_when_inlined = true;
                (quote!(ArgValue<'_>), quote!(#name))
            }
            Shape::Bytes { length: Length::Color { .. } } => {
                parts.notes.push(format!("`{name}` holds the bits of four floats or integers, as the image's format asks."));
                parts.before.push(quote!(let #name = sys::cl_uint4(#name);));
                (quote!([u32; 4]), quote!((&raw const #name).cast()))
            }
            Shape::Text => {
                parts.before.push(quote!(let #name = call.c_string(#name)?;));
                parts.notes.extend(
                    param.nullable.then(|| format!("An empty `{name}` is passed as null.")),
                );
                // To a program from a binary, null options mean those that it was built with.
                let pointer = match param.nullable {
                    true => quote!(if #name.is_empty() { ptr::null() } else { #name.as_ptr() }),
                    false => quote!(#name.as_ptr()),
                };
                (quote!(&str), pointer)
            }
            Shape::Properties(keys) => {
                let builder = properties::builder_name(keys);
                let nullable = param.nullable && param.guard != Some(Guard::NeverNull);
                parts.before.push(quote!(call.peers(&#name.0)?;));
                (quote!(&#builder), quote!(#name.0.pointer(#nullable)))
            }
            Shape::Selected { by, size, part } => {
                return self.block(param, by, size.as_ref(), *part, parts);
            }
            _ if self.count_of(param).is_some() => return self.slice(param, parts),
            _ => return self.raw(param, parts),
        };
        parts.input(param, declared);
        arg
    }

    fn object(&self, param: &Param, handle: &str, parts: &mut Parts) -> TokenStream {
        let (name, declared) = (local(param), self.wrapper.handle(handle));
        if !self.wrapper.is_owned(handle) {
            parts.input(param, declared);
            return quote!(#name.raw());
        }
        if param.nullable {
            parts.input(param, quote!(Option<&#declared>));
            parts.before.push(quote!(call.peers(&#name)?;));
            quote!(#name.map_or(ptr::null_mut(), #declared::raw))
        } else {
            parts.input(param, quote!(&#declared));
            parts.before.push(quote!(call.peers(#name)?;));
            quote!(#name.raw())
        }
    }

    pub fn slice_of_memory(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        let name = local(param);
        parts.input(
            param,
            if param.direction == Direction::In { quote!(*const [u8]) } else { quote!(*mut [u8]) },
        );
        quote!(#name.cast())
    }

    fn slice(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        let (model, name) = (self.wrapper.model, local(param));
        if self.wait_list() == Some(param) {
            parts.type_params.push(quote!(W: WaitList));
            parts.inputs.push((ident("wait"), quote!(W)));
            parts.before.push(quote!(call.peers(wait.events())?;));
            return quote!(first(wait.events()));
        }
        let mut collect = |what: TokenStream| {
            parts.before.push(quote!(let #name: Vec<_> = #name.iter().map(#what).collect();));
        };
        let (item, borrowed) = match &param.shape {
            Shape::Texts { lengths: None, .. } => {
                parts.before.push(quote! {
                    let #name = #name.iter().map(|text| call.c_string(text)).collect::<Result<Vec<_>>>()?;
                    let #name: Vec<_> = #name.iter().map(|text| text.as_ptr()).collect();
                });
                (quote!(&str), quote!(&#name))
            }
            Shape::Texts { lengths: Some(lengths), .. } | Shape::Blobs { lengths, .. } => {
                let is_text = matches!(param.shape, Shape::Texts { .. });
                let (item, pointer) = match is_text {
                    true => (quote!(&str), quote!(text_pointer(item))),
                    false => (quote!(&[u8]), quote!(item.as_ptr())),
                };
                let lengths = self.named(lengths);
                parts.before.push(quote! {
                    let (#name, #lengths): (Vec<_>, Vec<_>) = #name.iter().map(|item| (#pointer, item.len())).unzip();
                });
                (item, quote!(&#name))
            }
            Shape::Array { of: Element::Handle(handle), .. } if !self.wrapper.is_core(handle) => {
                collect(quote!(|handle| handle.raw()));
                (self.wrapper.handle(handle), quote!(&#name))
            }
            Shape::Array { of: Element::Struct(_), .. } => {
                collect(quote!(|item| item.raw()));
                (
                    param.shape.element().map(|of| types::element(model, of)).unwrap_or_default(),
                    quote!(&#name),
                )
            }
            Shape::Array { of: Element::Handle(handle), .. } => {
                (self.wrapper.handle(handle), quote!(#name))
            }
            Shape::Array { of: Element::Address, .. } | Shape::SelectedArray { .. } => {
                (quote!(*mut c_void), quote!(#name))
            }
            Shape::Array { of, .. } => (types::element(model, of), quote!(#name)),
            _ => (quote!(u8), quote!(#name)),
        };
        if param.shape.handle().is_some_and(|handle| self.wrapper.is_owned(handle)) {
            let objects = if self.is_optional(param) {
                quote!(#name.unwrap_or_default())
            } else {
                quote!(#name)
            };
            parts.before.insert(0, quote!(call.peers(#objects)?;));
        }
        if self.is_optional(param) {
            parts.input(param, quote!(Option<&[#item]>));
            return quote!(first(#borrowed.unwrap_or_default()));
        }
        parts.input(param, quote!(&[#item]));
        quote!(first(#borrowed))
    }

    /// A block that goes in beside the name or the tag that gives its type.
    fn block(
        &self,
        param: &Param,
        by: &str,
        size: Option<&Length>,
        part: Part,
        parts: &mut Parts,
    ) -> TokenStream {
        let name = local(param);
        let tags = self.command.param(by).and_then(|selector| selector.shape.group());
        let (group, selector) =
            (tags.map(|group| types::group(self.wrapper.model, group)), self.named(by));
        let sized = matches!(size, Some(Length::Param(_)));
        let size = match size {
            Some(Length::Param(size)) => self.named(size),
            _ => ident("_size"),
        };
        if part == Part::Input {
            parts.input(param, quote!(&N::Input));
            parts.before.push(quote!(let (#size, #name) = Encoded::of(#name);));
        } else if is_raw_block(self.wrapper, self.command, param) {
            parts.type_params.push(quote!(T: Encode));
            parts.inputs.push((selector.clone(), quote!(Key<#group, T>)));
            parts.input(param, quote!(&T));
            parts.before.push(quote!(let #selector = #selector.untyped(); let (#size, #name) = Encoded::of(#name);));
        } else {
            parts.input(param, quote!(impl Tagged<#group>));
            let whole = param.guard.and_then(|guard| guard.beside(&self.command.params));
            let check = match whole.map(|whole| self.value(whole)) {
                Some(whole) => quote!(call.has_part(#whole, reach)),
                None => quote!(call.sizes(&[reach])),
            };
            parts.before.push(quote! {
                let (#selector, #name, reach) = #name.tagged(Sealed);
                #check?;
            });
            if sized {
                parts.before.push(quote!(let #size = size_of_val(&#name);));
            }
            return quote!((&raw const #name).cast());
        }
        quote!(first::<u64, u64>(&#name).cast())
    }
}
