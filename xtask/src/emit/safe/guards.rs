//! The checks that the overlay asks for, parameter by parameter.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::Arguments;
use crate::model::{Guard, Param};

impl Arguments<'_> {
    pub fn guard(&self, param: &Param) -> Option<TokenStream> {
        let guard = param.guard?;
        let value = self.value(param);
        let beside = guard.beside(&self.command.params).map(|other| self.value(other));
        Some(match guard {
            Guard::Linkable => quote!(let _linking = call.linkable(#beside, #value)?;),
            Guard::Includable => quote!(call.includable(#value)?;),
            Guard::Linked => quote!(call.linked(#value)?;),
            Guard::BuiltIn => quote!(call.built_in(#beside, #value)?;),
            Guard::OwnContext => quote!(call.own_context(#beside, #value)?;),
            Guard::OwnDevices => quote!(call.own_devices(#beside, #value)?;),
            Guard::Packets => quote!(call.packets(#beside, #value)?;),
            Guard::Started => quote!(call.start_devices()?;),
            // These are part of how the value is passed.
            Guard::SubRegion | Guard::NeverNull => return None,
        })
    }
}
