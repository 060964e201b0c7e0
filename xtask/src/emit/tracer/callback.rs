//! The functions that drivers get in place of a program's callbacks.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::encode::Scope;
use super::entry::Entry;
use super::{signature, variable};
use crate::emit::rust::{decimal, doc, ident};
use crate::model::{Param, Role, Shape};

impl Entry<'_> {
    /// The position, the name and the parameters of each callback.
    pub(super) fn callbacks(&self) -> impl Iterator<Item = (usize, &str, &[Param])> {
        self.command.params.iter().enumerate().filter_map(|(position, param)| match &param.shape {
            Shape::Callback { params, .. } => Some((position, &*param.name, &params[..])),
            _ => None,
        })
    }

    /// The generic entry point, the function behind it, its table, and its routes.
    fn callback_names(&self, param: &str) -> [Ident; 4] {
        let name = format!("{}_{param}", self.function_name());
        let upper = name.to_ascii_uppercase();
        [name.clone(), format!("{name}_via"), upper.clone(), format!("{upper}_ROUTES")]
            .map(|name| ident(&name))
    }

    pub fn wrap_callbacks(&self) -> impl Iterator<Item = TokenStream> {
        self.callbacks().map(|(position, name, _)| {
            let watch = self.command.params[position].destroyed().and_then(|param| {
                let kind = param.shape.handle()?;
                let object = self.handle(kind);
                match kind {
                    "cl_context" => Some(quote!(call.watch_context(#object);)),
                    "cl_mem" => Some(quote!(call.watch_memory(#object);)),
                    _ => None,
                }
            });
            let ([.., table, routes], function) = (self.callback_names(name), variable(name));
            quote!(#watch let #function = call.wrap_callback(&#table, &#routes, #function);)
        })
    }

    pub fn callback_functions(&self) -> impl Iterator<Item = TokenStream> {
        self.callbacks().map(|(position, name, params)| {
            let [entry, via, table, routes] = self.callback_names(name);
            let (args, types) = signature(params);
            let scope = Scope::of(self.model, params);
            let inputs = params.iter().map(|param| scope.input(param));
            let collect = super::contents::in_callback(&self.command.params[position], params);
            let (index, position) = (&self.index, decimal(position as u64));
            let about = doc(&format!("`{name}` of `{}`.", self.name));
            let built = params.iter().find(|param| param.shape.handle() == Some("cl_program"));
            let describe = built.filter(|_| self.command.role == Some(Role::Build)).map(|param| {
                let program = variable(&param.name);
                quote!(call.describe_build(#program, CL_SUCCESS);)
            });
            quote! {
                static #table: Callback = Callback { command: #index, entries: callback_entries!(#entry) };
                static #routes: Routes<64> = Routes::unset();

                #about
                unsafe extern "system-unwind" fn #entry<const ROUTE: usize>(#(#args: #types),*) {
                    #via(#(#args,)* ROUTE)
                }

                #[inline(never)]
                unsafe fn #via(#(#args: #types,)* route: usize) {
                    type Next = unsafe extern "system-unwind" fn(#(#types),*);
                    let Some(next) = #routes.get::<Next>(route) else { return };
                    let Some(mut call) = Call::begin_callback(&API, &#table) else { return next(#(#args),*) };
                    if let Some(mut record) = call.callback_inputs(&#table, #position) {
                        #(#inputs)*
                        record.commit();
                    }
                    #describe
                    #collect
                    call.run_callback(|| next(#(#args),*));
                    call.returned();
                    call.outputs(Pace::Slow, CL_SUCCESS, |_| {});
                }
            }
        })
    }
}
