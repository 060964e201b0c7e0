//! The entry point for calls that a filter leaves out, which mostly do without their hooks.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::encode::Scope;
use super::entry::Entry;
use super::hooks::Hooks;
use super::{is_traced, signature, variable};
use crate::emit::rust::{self, ident};

/// The way of a call that a filter leaves out, while its thread is marked as `busy`.
#[derive(Default)]
pub struct Shortcut {
    /// What must hold for the hooks to be idle.
    conditions: Vec<TokenStream>,
    way: Way,
}

/// How `Busy` makes the call.
#[derive(Default)]
pub enum Way {
    #[default]
    Straight,
    /// It collects times afterwards, if this holds.
    WaitIf(TokenStream),
    ReleaseEvent,
}

impl Shortcut {
    pub fn when(condition: TokenStream) -> Option<Self> {
        Some(Self { conditions: vec![condition], way: Way::Straight })
    }

    pub fn by(way: Way) -> Option<Self> {
        Some(Self { conditions: Vec::new(), way })
    }
}

impl Entry<'_> {
    fn shortcut(&self) -> Option<Shortcut> {
        let Hooks { before, within, around, after, last, shortcut } =
            self.hooks(&Scope::of(self.model, &self.command.params));
        let has_hooks =
            around.is_some() || [before, within, after, last].iter().any(|hook| !hook.is_empty());
        let mut shortcut = shortcut.or((!has_hooks).then(Shortcut::default))?;
        if let Some(blocking) = self.command.blocking_param().map(|param| variable(&param.name)) {
            shortcut.way = Way::WaitIf(quote!(#blocking != CL_FALSE));
        }
        let callbacks = self.callbacks().map(|(_, name, _)| variable(name));
        shortcut.conditions.extend(callbacks.map(|it| quote!(#it.is_none())));
        is_traced(self.command).then_some(shortcut)
    }

    /// There is none if the hooks always have work.
    pub fn marking_name(&self) -> Option<Ident> {
        self.shortcut().map(|_| ident(&format!("{}_marking", self.function_name())))
    }

    /// `routed` binds `next`, and `via` takes the calls that need the long way after all.
    pub fn marking_function(&self, routed: &TokenStream, via: &Ident) -> Option<TokenStream> {
        let (marking, Shortcut { conditions, way }) = self.marking_name().zip(self.shortcut())?;
        let (args, types) = signature(&self.command.params);
        let returns = rust::return_type(&self.command.result.c_type, &quote!());
        let call = quote!(|| next(#(#args),*));
        let pass_on = match way {
            Way::Straight => quote!(pass_on(#call)),
            Way::WaitIf(waits) => quote!(wait_if(#waits, #call)),
            Way::ReleaseEvent => quote!(release_event(#call)),
        };
        Some(quote! {
            pub unsafe extern "system-unwind" fn #marking<const ROUTE: usize>(#(#args: #types),*) #returns {
                if #routed && let Some(busy) = Busy::mark() #(&& #conditions)* {
                    return busy.#pass_on;
                }
                #via(#(#args,)* ROUTE)
            }
        })
    }
}
