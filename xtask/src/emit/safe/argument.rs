//! What each parameter adds to a method, by its shape. A shape that no rule here fits is passed as
//! C has it, and `hazards.rs` then makes the method `unsafe`.

use heck::ToSnakeCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Wrapper;
use super::callback::closure_data;
use super::method::is_checked_memory;
use crate::emit::api::types;
use crate::emit::rust::{self, ident};
use crate::model::{
    CType, Command, Direction, Element, Home, Length, Param, Primitive, Role, Shape,
};

/// The names that generated bodies use for themselves.
const RESERVED: [&str; 11] = [
    "call",
    "closure",
    "function",
    "result",
    "name",
    "wait",
    "items",
    "first",
    "padded",
    "failed",
    "trampoline",
];

pub fn local(param: &Param) -> Ident {
    let name = param.name.to_snake_case();
    ident(&if name.is_empty() || RESERVED.contains(&name.as_str()) { name + "_arg" } else { name })
}

pub fn is_const(param: &Param) -> bool {
    matches!(param.c_type, CType::Pointer { constant: true, .. })
}

pub fn is_size(param: &Param) -> bool {
    param.shape == Shape::Value(Element::Number(Primitive::Usize))
}

/// An origin or a region, which the method takes as `[usize; 3]`.
pub fn is_corner(param: &Param) -> bool {
    let corner = Shape::Array { of: Element::Number(Primitive::Usize), length: Length::Fixed(3) };
    param.shape == corner && !param.nullable && param.is_copied() && is_const(param)
}

/// A command that is called more than once, through a closure with these parameters.
pub enum Protocol {
    Query { params: Vec<Ident>, has_input: bool },
    List { params: Vec<Ident>, convert: TokenStream },
}

#[derive(Default)]
pub struct Parts {
    /// It branches on an input that callers know at compile time.
    pub folds_when_inlined: bool,
    pub type_params: Vec<TokenStream>,
    pub inputs: Vec<(Ident, TokenStream)>,
    pub before: Vec<TokenStream>,
    pub args: Vec<TokenStream>,
    /// Runs after success.
    pub after: Vec<TokenStream>,
    /// Each value with its type.
    pub outputs: Vec<(TokenStream, TokenStream)>,
    pub protocol: Option<Protocol>,
    pub notes: Vec<String>,
    /// It takes a parameter as C has it.
    has_raw: bool,
}

impl Parts {
    pub fn generics(&self) -> Option<TokenStream> {
        let params = &self.type_params;
        (!params.is_empty()).then(|| quote!(<#(#params),*>))
    }

    pub fn output_type(&self) -> TokenStream {
        let types = self.outputs.iter().map(|(_, declared)| declared);
        if self.outputs.len() == 1 { quote!(#(#types)*) } else { quote!((#(#types),*)) }
    }

    pub fn input(&mut self, param: &Param, declared: TokenStream) {
        self.inputs.push((local(param), declared));
    }
}

pub struct Arguments<'a> {
    pub wrapper: &'a Wrapper<'a>,
    pub command: &'a Command,
    pub home: Home<'a>,
}

impl Arguments<'_> {
    pub fn parts(&self) -> Parts {
        let mut parts = Parts::default();
        self.check_sizes(&mut parts);
        parts.before.extend(self.check_objects());
        parts.before.extend(self.command.params.iter().filter_map(|param| self.guard(param)));
        if self.command.role == Some(Role::Build) && self.command.returns_status() {
            parts.before.push(quote!(let _building = Arc::new(Building::start(call));));
        }
        for param in &self.command.params {
            let arg = self.argument(param, &mut parts);
            parts.args.push(arg);
        }
        parts
    }

    fn argument(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        match self.hidden(param, parts) {
            Some(arg) => arg,
            None if param.direction == Direction::Out => self.output(param, parts),
            None => self.input(param, parts),
        }
    }

    /// Whether no rule fits it. This tries them, so that it cannot disagree with the method.
    pub fn is_raw(&self, param: &Param) -> bool {
        let mut parts = Parts::default();
        self.argument(param, &mut parts);
        parts.has_raw
    }

    pub fn named(&self, name: &str) -> Ident {
        self.command.param(name).map_or_else(|| ident(name), local)
    }

    pub fn wait_list(&self) -> Option<&Param> {
        let event = self.command.event_param().filter(|event| event.nullable)?;
        self.command.params.iter().find(|param| {
            param.direction == Direction::In
                && matches!(param.shape, Shape::Array { length: Length::Param(_), .. })
                && param.shape.handle() == event.shape.handle()
        })
    }

    /// The parameter that a slice's length stands for.
    pub fn count_of<'p>(&self, param: &'p Param) -> Option<&'p String> {
        match &param.shape {
            Shape::Memory { length: Some(Length::Param(size)), .. } if is_checked_memory(param) => {
                Some(size)
            }
            _ if self.is_kernel_arg(param) => None,
            _ if !param.is_copied() => None,
            Shape::Array { of: Element::Struct(name), .. }
                if !types::is_plain(self.wrapper.model, name) =>
            {
                None
            }
            Shape::Texts { count, .. } | Shape::Blobs { count, .. } => Some(count),
            Shape::SelectedArray { count, .. } => Some(count),
            Shape::Array { length, .. } | Shape::Bytes { length } => match length {
                Length::Param(count) | Length::Dimensions { dimensions: count } => Some(count),
                _ => None,
            },
            _ => None,
        }
    }

    /// Unlike a slice, it may have a size and no bytes.
    pub fn is_kernel_arg(&self, param: &Param) -> bool {
        let Shape::Bytes { length: Length::Param(size) } = &param.shape else { return false };
        self.command.role == Some(Role::KernelArg) && self.command.param(size).is_some_and(is_size)
    }

    fn is_lengths(&self, param: &Param) -> bool {
        self.command.params.iter().any(|other| {
            matches!(&other.shape, Shape::Texts { lengths: Some(name), .. } | Shape::Blobs { lengths: name, .. }
                if *name == param.name)
        })
    }

    /// A parameter that the method works out for itself.
    fn hidden(&self, param: &Param, parts: &mut Parts) -> Option<TokenStream> {
        let name = local(param);
        if matches!(self.home, Home::Receiver(_, receiver) if receiver.name == param.name) {
            return Some(quote!(self.raw()));
        }
        if self.is_lengths(param) {
            return Some(quote!(first(&#name)));
        }
        let params = || self.command.params.iter();
        let counted = params().filter(|other| self.count_of(other) == Some(&param.name));
        let mut counted: Vec<&Param> = counted.filter(|slice| !self.is_lengths(slice)).collect();
        counted.sort_by_key(|slice| self.is_optional(slice));
        if let Some((main, others)) = counted.split_first() {
            let main = match (local(main), self.is_optional(main)) {
                _ if self.wait_list() == Some(main) => quote!(wait.events().len()),
                (slice, true) => quote!(#slice.map_or(0, <[_]>::len)),
                (slice, false) => quote!(#slice.len()),
            };
            let others = others.iter().map(|other| match (local(other), self.is_optional(other)) {
                (slice, true) => quote!(#slice.map(<[_]>::len)),
                (slice, false) => quote!(Some(#slice.len())),
            });
            parts.before.push(quote!(let #name = call.count(#main, &[#(#others),*])?;));
            return Some(quote!(#name));
        }
        params().find_map(|other| match (&other.shape, other.shape.length()) {
            _ if closure_data(self.wrapper.model, other) == Some(&param.name) => {
                let ticket = local(other);
                Some(quote!(#ticket.user_data()))
            }
            (Shape::Selected { by, .. }, _) if *by == param.name && !self.is_raw(other) => {
                Some(match self.answer() {
                    Some(_) => quote!(#name as _),
                    None => quote!(#name.raw()),
                })
            }
            (_, Some(Length::Returned { capacity, count }))
                if [capacity, count].contains(&&param.name) && !self.is_raw(other) =>
            {
                Some(quote!(#name))
            }
            (Shape::Selected { .. }, Some(Length::Param(size)))
                if *size == param.name && !self.is_raw(other) =>
            {
                Some(quote!(#name as _))
            }
            (_, Some(Length::Param(size))) if *size == param.name && self.is_kernel_arg(other) => {
                Some(quote!(#name))
            }
            _ => None,
        })
    }

    fn answer(&self) -> Option<&Param> {
        self.command.params.iter().find(|param| param.is_answer())
    }

    /// An empty slice already stands for null, unless it goes with others. One whose items are
    /// converted is always asked for.
    pub fn is_optional(&self, param: &Param) -> bool {
        param.nullable
            && match &param.shape {
                Shape::Array { of: Element::Handle(handle), .. } => self.wrapper.is_core(handle),
                Shape::Array { of: Element::Struct(_), .. } => false,
                Shape::Memory { .. } | Shape::Texts { .. } | Shape::Blobs { .. } => false,
                _ => true,
            }
    }

    fn check_sizes(&self, parts: &mut Parts) {
        let is_given = |param: &&Param| {
            is_size(param)
                && !self.command.params.iter().any(|other| {
                    !matches!(other.shape, Shape::Memory { .. })
                        && other.shape.mentions().contains(&&param.name)
                        || self.count_of(other) == Some(&param.name)
                })
        };
        let params = || self.command.params.iter();
        let corners: Vec<Ident> = params().filter(|param| is_corner(param)).map(local).collect();
        // A wrong guess this way only refuses more.
        let is_pitch = |param: &&Param| !corners.is_empty() && !param.name.ends_with("offset");
        let (pitches, sizes): (Vec<_>, Vec<_>) = params().filter(is_given).partition(is_pitch);
        let (slices, rows) = pitches.into_iter().partition(|it| it.name.ends_with("slice_pitch"));
        let [sizes, rows, slices] =
            [sizes, rows, slices].map(|all| Vec::from_iter(all.into_iter().map(local)));
        if !sizes.is_empty() {
            parts.before.push(quote!(call.sizes(&[#(#sizes),*])?;));
        }
        if !corners.is_empty() {
            parts
                .before
                .push(quote!(call.boxes(&[#(#corners),*], &[#(#rows),*], &[#(#slices),*])?;));
        }
        // Before any of the names below is shadowed.
        for param in self.command.params.iter().filter(|param| is_checked_memory(param)) {
            if let Some(Length::Region { origin, region, row_pitch, slice_pitch, image }) =
                param.shape.length()
            {
                let origin = origin.as_ref().map(|name| self.named(name));
                let origin = origin.map_or(quote!([0; 3]), |name| quote!(#name));
                let image = image.as_ref().map(|name| self.named(name));
                let image = image.map_or(quote!(None), |name| quote!(Some(#name)));
                let [region, row, slice] =
                    [region, row_pitch, slice_pitch].map(|name| self.named(name));
                let memory = local(param);
                parts.before.push(
                    quote!(call.region(#memory.len(), #origin, #region, [#row, #slice], #image)?;),
                );
            }
        }
    }

    pub fn raw(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        parts.has_raw = true;
        parts.input(param, rust::c_type(&param.c_type, &quote!(sys::)));
        let name = local(param);
        quote!(#name)
    }
}
