//! Parameters that the driver writes, which become the method's result.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Wrapper;
use super::argument::{Arguments, Parts, Protocol, local};
use super::method::is_checked_memory;
use crate::emit::api::types;
use crate::emit::rust::{comment, gate, ident};
use crate::model::{Content, Element, Length, Lifetime, Ownership, Param, Part, Primitive, Shape};

/// The step that makes a handle of an object that a command gives, and why it is sound.
pub fn take(param: &Param) -> (TokenStream, TokenStream) {
    match param.ownership {
        Ownership::Created => {
            (quote!(created), comment("SAFETY: the command has made the object for this caller."))
        }
        _ => (quote!(named), comment("SAFETY: the command has just named the object.")),
    }
}

impl Wrapper<'_> {
    /// Whether an output's items can be given to the caller. An exclusive object must get no second owner.
    pub fn can_own(&self, param: &Param) -> bool {
        let model = self.model;
        match param.shape.element() {
            Some(Element::Struct(name)) => types::is_plain(model, name),
            Some(Element::Handle(name)) => {
                param.ownership == Ownership::Created || !model.is_exclusive(name)
            }
            Some(Element::Address) => matches!(param.shape, Shape::One(_)),
            _ => true,
        }
    }
}

impl Arguments<'_> {
    /// A check for each info name of `group` that has a hazard.
    fn refusals(&self, group: &str) -> impl Iterator<Item = TokenStream> {
        let model = self.wrapper.model;
        model.groups[group].members.iter().filter_map(|member| {
            let why = member.payload.as_ref()?.hazard.as_ref()?;
            let (name, gate) = (ident(&member.name), gate(&model.constants[&member.name].origin));
            Some(quote!(#gate call.refuse_name(name.name(), sys::#name as _, #why)?;))
        })
    }

    /// A lock for each info name of `group` that gives the sizes of another's blocks.
    fn locks(&self, group: &str) -> impl Iterator<Item = TokenStream> {
        let model = self.wrapper.model;
        model.groups[group].members.iter().filter_map(|member| {
            let Content::Blobs { sizes } = member.content()? else { return None };
            let (sizes, gate) = (ident(sizes), gate(&model.constants[sizes].origin));
            Some(quote!(#gate let _alone = building::Reading::of_sizes(call, name.name(), sys::#sizes as _)?;))
        })
    }

    pub fn output(&self, param: &Param, parts: &mut Parts) -> TokenStream {
        let name = local(param);
        if self.wait_list().is_some() && self.command.event_param() == Some(param) {
            let safety = comment("SAFETY: the command has made the event for this caller.");
            parts.before.push(quote!(let mut #name = ptr::null_mut();));
            parts
                .after
                .push(quote!(#safety let #name = unsafe { events::output::<W>(call, #name) }?;));
            parts.outputs.push((quote!(#name), quote!(W::Output)));
            return quote!(events::place::<W>(&mut #name));
        }
        match &param.shape {
            Shape::Memory { .. } if is_checked_memory(param) => self.slice_of_memory(param, parts),
            _ if param.lifetime != Lifetime::Call || !self.wrapper.can_own(param) => {
                self.raw(param, parts)
            }
            Shape::Selected { by, size: Some(Length::Returned { capacity, count }), .. } => {
                let selector = self.command.param(by).and_then(|selector| selector.shape.group());
                let group = selector.map(|group| types::group(self.wrapper.model, group));
                let is_input = |other: &Param| {
                    matches!(other.shape, Shape::Selected { part: Part::Input, .. })
                };
                let has_input = self.command.params.iter().any(is_input);
                parts.type_params.push(quote!(N: InfoName<#group>));
                parts.before.extend(
                    selector
                        .into_iter()
                        .flat_map(|group| self.refusals(group).chain(self.locks(group))),
                );
                parts.inputs.insert(
                    parts.inputs.len() - usize::from(has_input).min(parts.inputs.len()),
                    (ident("name"), quote!(N)),
                );
                parts.outputs.push((quote!(), quote!(N::Output)));
                let params =
                    vec![self.named(by), self.named(capacity), name.clone(), self.named(count)];
                parts.protocol = Some(Protocol::Query { params, has_input });
                quote!(#name)
            }
            Shape::Array { of, length: Length::Returned { capacity, count } }
                if self.is_list(param, [capacity, count]) =>
            {
                let (declared, convert) = self.each(param, of, quote!(items));
                parts.outputs.push((quote!(), quote!(Vec<#declared>)));
                let params = vec![self.named(capacity), name.clone(), self.named(count)];
                parts.protocol = Some(Protocol::List { params, convert });
                quote!(#name)
            }
            Shape::Array {
                of,
                length: Length::Param(count) | Length::Dimensions { dimensions: count },
            } if !matches!(of, Element::Struct(_)) => {
                let (count, (declared, convert)) =
                    (self.named(count), self.each(param, of, quote!(#name)));
                parts
                    .before
                    .push(quote!(let mut #name = call.room(#count as usize, Default::default())?;));
                if !matches!(of, Element::Number(_)) {
                    parts.after.push(
                        quote!(let #name: Result<Vec<_>> = { #convert }; let #name = #name?;),
                    );
                }
                parts.outputs.push((quote!(#name), quote!(Vec<#declared>)));
                quote!(if #name.is_empty() { ptr::null_mut() } else { #name.as_mut_ptr() })
            }
            Shape::One(Element::Handle(handle))
                if param.nullable && !self.wrapper.is_owned(handle) =>
            {
                let declared = self.wrapper.handle(handle);
                parts.input(param, quote!(Option<&mut #declared>));
                parts.before.push(quote!(let mut #name = (#name, ptr::null_mut());));
                parts.after.push(
                    quote!(if let Some(place) = #name.0 { *place = #declared::from_raw(#name.1); }),
                );
                quote!(if #name.0.is_some() { &raw mut #name.1 } else { ptr::null_mut() })
            }
            Shape::One(of) if !matches!(of, Element::Struct(_)) => {
                parts.before.push(quote!(let mut #name = Default::default();));
                if self.command.status_param() != Some(param) {
                    let (declared, value, safety) = self.owned(param, of, &name);
                    if let Some(safety) = safety {
                        parts.after.push(quote!(#safety let #name = #value?;));
                        parts.outputs.push((quote!(#name), declared));
                    } else {
                        parts.outputs.push((value, declared));
                    }
                }
                quote!(&mut #name)
            }
            _ => self.raw(param, parts),
        }
    }

    /// Whether `Call::list` can ask for it: that counts in `u32`, calls twice and gives nothing else.
    fn is_list(&self, param: &Param, counts: [&String; 2]) -> bool {
        let fits = |other: &Param| match counts.contains(&&other.name) {
            true => other.shape.element() == Some(&Element::Number(Primitive::U32)),
            false => other == param || other.is_copied(),
        };
        self.command.returns_status() && self.command.params.iter().all(fits)
    }

    /// The type that an output gets, and how. One that comes with a comment is a `Result`.
    fn owned(
        &self,
        param: &Param,
        of: &Element,
        raw: &Ident,
    ) -> (TokenStream, TokenStream, Option<TokenStream>) {
        let declared = types::element(self.wrapper.model, of);
        match of {
            Element::Handle(handle) if self.wrapper.is_owned(handle) => {
                let (take, safety) = take(param);
                (self.wrapper.handle(handle), quote!(unsafe { call.#take(#raw) }), Some(safety))
            }
            Element::Number(_) => (declared, quote!(#raw), None),
            Element::Address => (quote!(*mut c_void), quote!(#raw.cast()), None),
            _ => (declared.clone(), quote!(#declared::from_raw(#raw)), None),
        }
    }

    /// Turns a list of C's items into a `Result` of owned ones.
    fn each(&self, param: &Param, of: &Element, list: TokenStream) -> (TokenStream, TokenStream) {
        match self.owned(param, of, &ident("raw")) {
            (declared, ..) if matches!(of, Element::Number(_)) => (declared, quote!(Ok(#list))),
            (declared, value, Some(safety)) => {
                (declared, quote!(#safety #list.into_iter().map(|raw| #value).collect()))
            }
            (declared, ..) => {
                (declared.clone(), quote!(Ok(#list.into_iter().map(#declared::from_raw).collect())))
            }
        }
    }
}
