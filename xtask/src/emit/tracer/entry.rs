//! The entry points of one command: record the inputs, pass the call on, record the outputs.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::encode::Scope;
use super::hooks::Hooks;
use super::{contents, signature, variable};
use crate::emit::rust::{self, doc, ident};
use crate::model::{Command, Element, Length, Model, Ownership, Param, Role, Shape};
use crate::names;

pub struct Entry<'m> {
    pub model: &'m Model,
    pub name: &'m str,
    pub command: &'m Command,
    pub index: Literal,
}

impl Entry<'_> {
    pub fn function_name(&self) -> String {
        names::function_name(self.name, &self.command.origin)
    }

    pub fn functions(&self) -> TokenStream {
        let name = self.function_name();
        let (entry, via) = (ident(&name), ident(&format!("{name}_via")));
        let (args, types) = signature(&self.command.params);
        let returns = rust::return_type(&self.command.result.c_type, &quote!());
        let (about, index) = (doc(&format!("`{}`", self.name)), &self.index);
        let next = ident(&format!("{}_fn", self.name));
        let export = self.model.dispatch.iter().any(|slot| slot == self.name).then(|| {
            let c_name = ident(self.name);
            quote! {
                #[unsafe(no_mangle)]
                unsafe extern "system-unwind" fn #c_name(#(#args: #types),*) #returns {
                    if let Some(next) = API.shortcuts[#index].get::<#next>(STAND_IN) { return next(#(#args),*); }
                    #via(#(#args,)* STAND_IN)
                }
            }
        });
        let object = match self.command.params.first() {
            Some(Param { name, shape: Shape::Value(Element::Handle(_)), .. }) => {
                let handle = variable(name);
                quote!(#handle.cast())
            }
            _ => quote!(null_mut()),
        };
        let routed = quote!(let Some(next) = API.routes[#index].get::<#next>(ROUTE));
        let recording = ident(&format!("{name}_recording"));
        let marking = self.marking_function(&routed, &via);
        let (absent, body, callbacks) = (self.absent(), self.body(), self.callback_functions());
        quote! {
            #about
            type #next = unsafe extern "system-unwind" fn(#(#types),*) #returns;

            pub unsafe extern "system-unwind" fn #entry<const ROUTE: usize>(#(#args: #types),*) #returns {
                if ROUTE == FIRST && #routed && let Some(call) = Call::begin_usual() {
                    return #recording(#(#args,)* next, call);
                }
                #via(#(#args,)* ROUTE)
            }

            #export

            #marking

            #[inline(never)]
            unsafe fn #via(#(#args: #types,)* route: usize) #returns {
                let Some(next) = API.next::<#next>(#index, route, #object) else { #absent };
                let Some(call) = Call::begin(&API, #index) else { return next(#(#args),*) };
                #recording(#(#args,)* next, call)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn #recording(#(#args: #types,)* next: #next, mut call: Call) #returns {
                #body
            }

            #(#callbacks)*
        }
    }

    fn returns_value(&self) -> bool {
        self.command.result.shape != Shape::Void
    }

    /// What a program gets if the real loader lacks the command.
    fn absent(&self) -> TokenStream {
        let status = match self.command.role {
            Some(Role::Platforms) => quote!(CL_PLATFORM_NOT_FOUND_KHR),
            _ => quote!(CL_INVALID_OPERATION),
        };
        let report = self.command.status_param().map(|param| {
            let place = variable(&param.name);
            quote!(if !#place.is_null() { #place.write(#status); })
        });
        let result = match (self.command.returns_status(), self.returns_value()) {
            (true, _) => Some(status),
            (false, true) => Some(quote!(std::mem::zeroed())),
            (false, false) => None,
        };
        quote!(#report return #result;)
    }

    fn body(&self) -> TokenStream {
        let (command, index) = (self.command, &self.index);
        let scope = Scope::of(self.model, &command.params);
        let inputs = command.params.iter().map(|param| scope.argument(param));
        let (counts, callbacks) = (self.spare_counts(), self.wrap_callbacks());
        let (status_place, code) = self.status();
        let (event_place, time) = self.timing().unzip();
        let Hooks { before, within, around, after, last, .. } = self.hooks(&scope);
        let contents::Hooks { before: store_inputs, after: store_outputs } = self.contents_hooks();
        let is_hooked = [&before, &within, &store_inputs].iter().any(|hook| !hook.is_empty());
        let restore = is_hooked.then(|| quote!(call.restore_errno();));
        let passed = command.params.iter().map(|param| self.passed(param));
        let pass_on = around.unwrap_or_else(|| quote!(next(#(#passed),*)));
        let (bind, give) =
            self.returns_value().then(|| (quote!(let returned =), quote!(returned))).unzip();
        let blocked = command.blocking_param().map(|param| {
            let blocking = variable(&param.name);
            quote!(if #blocking != CL_FALSE { call.collect_times(); })
        });

        let (notable, pace) = (self.notable(), self.pace());

        let result =
            (!command.returns_status()).then(|| scope.whole(&command.result, &quote!(returned)));
        let outputs = TokenStream::from_iter(result.into_iter().chain([scope.outputs(command)]));
        let outputs = match outputs.is_empty() {
            true => quote!(|_| {}),
            false => quote!(#[inline(always)] |record| { #outputs }),
        };
        let mutable = (!command.params.is_empty()).then(|| quote!(mut));
        quote! {
            #before
            if let Some(#mutable record) = call.inputs(#index) { #(#inputs)* record.commit(); }
            #(#counts)* #(#callbacks)* #status_place #event_place
            #within #store_inputs #restore
            #bind #pass_on;
            call.returned();
            let code = #code;
            #store_outputs #time #after
            call.locate(#notable);
            call.outputs(#pace, code, #outputs);
            #blocked #last
            #give
        }
    }

    /// A driver answers the quick ones from what it has at hand.
    fn pace(&self) -> TokenStream {
        use Role::{KernelArg, KernelArgPointer, Query, Release, Retain};
        match self.command.role {
            Some(Query | KernelArg | KernelArgPointer | Retain | Release) => quote!(Pace::Quick),
            _ => quote!(Pace::Slow),
        }
    }

    /// Whether the call gets a backtrace: it failed, made or mapped something, or gave something up. A build may fail later.
    fn notable(&self) -> TokenStream {
        use Role::{Build, Release, SharedFree, SharedMap};
        let is_made = |param: &&Param| param.ownership == Ownership::Created;
        if matches!(self.command.role, Some(Build | Release | SharedFree | SharedMap))
            || is_made(&&self.command.result)
        {
            return quote!(true);
        }
        let places = self.command.params.iter().filter(is_made).map(|param| variable(&param.name));
        quote!(code != CL_SUCCESS #(|| !#places.is_null())*)
    }

    /// What the driver gets for a parameter.
    pub(super) fn passed(&self, param: &Param) -> Ident {
        if self.command.status_param() == Some(param) {
            ident("status_place")
        } else if self.timed_event() == Some(param) {
            ident("event_place")
        } else {
            variable(&param.name)
        }
    }

    /// The record needs the length of an output even if the program does not. With no output either, null stays
    /// null, since that is an error.
    fn spare_counts(&self) -> impl Iterator<Item = TokenStream> {
        let mut outputs: Vec<(&String, Vec<Ident>)> = Vec::new();
        for param in &self.command.params {
            if let Some(Length::Returned { count, .. }) = param.shape.length() {
                match outputs.iter_mut().find(|(known, _)| *known == count) {
                    Some((_, sharing)) => sharing.push(variable(&param.name)),
                    None => outputs.push((count, vec![variable(&param.name)])),
                }
            }
        }
        outputs.into_iter().map(|(count, outputs)| {
            let (spare, count) = (ident(&format!("spare_{count}")), variable(count));
            quote! {
                let mut #spare = 0;
                let #count = if #count.is_null() #(&& !#outputs.is_null())* { &raw mut #spare } else { #count };
            }
        })
    }

    /// The statements before the call, and the expression for its status after it.
    fn status(&self) -> (Option<TokenStream>, TokenStream) {
        let Some(param) = self.command.status_param() else {
            return (
                None,
                if self.command.returns_status() { quote!(returned) } else { quote!(CL_SUCCESS) },
            );
        };
        let asked = variable(&param.name);
        let place = quote! {
            let mut spare_status = CL_SUCCESS;
            let status_place = if #asked.is_null() { &raw mut spare_status } else { #asked };
        };
        (Some(place), quote!(call.read(status_place).unwrap_or(CL_SUCCESS)))
    }

    pub(super) fn timed_event(&self) -> Option<&Param> {
        self.command.event_param().filter(|param| matches!(param.shape, Shape::One(_)))
    }

    /// The argument that is one handle of this type, or else null.
    pub(super) fn handle(&self, name: &str) -> TokenStream {
        let wanted = Shape::Value(Element::Handle(name.to_owned()));
        self.find(|shape| *shape == wanted).map_or(quote!(null_mut()), |param| quote!(#param))
    }

    pub(super) fn user_event_status(&self) -> Option<Ident> {
        self.find(|shape| matches!(shape, Shape::Value(_)) && shape.handle().is_none())
    }

    pub(super) fn find(&self, wanted: impl Fn(&Shape) -> bool) -> Option<Ident> {
        self.command
            .params
            .iter()
            .find(|param| wanted(&param.shape))
            .map(|param| variable(&param.name))
    }

    fn timing(&self) -> Option<(TokenStream, TokenStream)> {
        let param = self.timed_event()?;
        let (event, queue) = (variable(&param.name), self.handle("cl_command_queue"));
        let place = match param.nullable {
            true => {
                quote!(let mut spare_event = null_mut(); let event_place = call.event_place(#event, &raw mut spare_event);)
            }
            false => quote!(let event_place = #event;),
        };
        let refused = param.nullable.then(|| quote!(else { Call::discard(code, spare_event); }));
        Some((
            place,
            quote!(if code == CL_SUCCESS { call.time(#queue, #event, event_place); } #refused),
        ))
    }
}
