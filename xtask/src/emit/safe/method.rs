//! One command as one method. `argument.rs` gives what each parameter adds to it.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::argument::{Arguments, Parts, Protocol, local};
use super::{Wrapper, entries, hazards, output};
use crate::emit::docs;
use crate::emit::rust::{self, comment, doc, ident, marks};
use crate::model::{
    Command, Direction, Element, Home, Length, Lifetime, Param, Role, Shape, Space,
};
use crate::names;

pub fn emit(wrapper: &Wrapper, c_name: &str, command: &Command, home: Home) -> TokenStream {
    let model = wrapper.model;
    let mut parts = Arguments { wrapper, command, home }.parts();
    let name = names::method_name(model, c_name, home);
    let gate = marks(&command.origin);
    let receiver = receiver(wrapper, command, home);
    let start = start(wrapper, c_name, command, home);
    let finish = finish(wrapper, command, home, &mut parts);

    let hazards = hazards(wrapper, command);
    let mut about = docs::command(model, c_name);
    parts.notes.iter().for_each(|note| about += &format!("\n\n{note}"));
    let blocking = blocking_form(wrapper, c_name, command, &name, &parts);
    if !hazards.is_empty() {
        about += &format!("\n\n# Safety\n- {}", hazards.join("\n- "));
    }
    let (about, name) = (doc(&about), ident(&name));
    let unsafety = (!hazards.is_empty()).then(|| quote!(unsafe));

    let (generics, output) = (parts.generics(), parts.output_type());
    let inputs = parts.inputs.iter().map(|(name, declared)| quote!(#name: #declared));
    let before = &parts.before;
    let always = parts.folds_when_inlined.then(|| quote!((always)));
    quote! {
        #blocking

        #about
        #gate
        #[doc(alias = #c_name)]
        #[inline #always]
        pub #unsafety fn #name #generics(#receiver #(#inputs),*) -> Result<#output> {
            #start
            #(#before)*
            #finish
        }
    }
}

fn receiver(wrapper: &Wrapper, command: &Command, home: Home) -> Option<TokenStream> {
    let harmless = matches!(command.role, Some(Role::Query | Role::Retain | Role::Release));
    match home {
        Home::Receiver(handle, _) if wrapper.model.is_exclusive(handle) && !harmless => {
            Some(quote!(&mut self,))
        }
        Home::Receiver(..) | Home::Platform(_) => Some(quote!(&self,)),
        Home::Type(_) | Home::Free => None,
    }
}

/// Finds the entry point.
fn start(wrapper: &Wrapper, c_name: &str, command: &Command, home: Home) -> TokenStream {
    let is_list = |param: &&Param| {
        matches!(param.shape, Shape::Array { .. })
            && param.direction == Direction::In
            && param.shape.handle().is_some_and(|handle| wrapper.is_owned(handle))
    };
    let call = match (home, command.params.iter().find(is_list).map(local)) {
        (Home::Receiver(..) | Home::Platform(_), _) => quote!(Call::on(self, #c_name)),
        (_, Some(list)) => quote!(Call::on_first(#list, #c_name)?),
        (_, None) => quote!(Call::on_loader(#c_name)),
    };
    let function = entries::lookup(wrapper.model, c_name, command);
    quote!(let call = #call; let function = call.#function?;)
}

/// Makes the call, and turns what it gives into the method's result.
fn finish(wrapper: &Wrapper, command: &Command, home: Home, parts: &mut Parts) -> TokenStream {
    let args = parts.args.clone();
    let safety = comment(match hazards(wrapper, command).is_empty() {
        true => "SAFETY: the objects are live, and each pointer is valid for its count.",
        false => "SAFETY: the objects are live, counts fit, and the caller vouches for the rest.",
    });
    let invoke = quote!(function(#(#args),*));
    match parts.protocol.take() {
        Some(Protocol::Query { params, has_input }) => {
            return quote! {
                #safety
                unsafe { query::run(call, name, #has_input, |#(#params),*| #invoke) }
            };
        }
        Some(Protocol::List { params, convert }) => {
            return quote! {
                #safety
                let items = unsafe { call.list(|#(#params),*| #invoke) }?;
                #convert
            };
        }
        None => {}
    }

    let builds = command.role == Some(Role::Build);
    let mut checked = match command.status_param().map(local) {
        Some(status) => quote!(call.check(#status)),
        None if command.returns_status() => quote!(call.check(result)),
        None => quote!(),
    };
    let mut adopt_failed = None;
    if builds && matches!(home, Home::Receiver("cl_program", _)) && command.returns_status() {
        checked.extend(quote!(.map_err(|error| building::with_logs(error, Some(self)))));
    } else if let Some(program) = command.result.shape.handle().filter(|_| builds) {
        let (program, safety) = (
            wrapper.handle(program),
            comment("SAFETY: a failed link may still make a program, for the sake of its log."),
        );
        adopt_failed =
            Some(quote!(let failed = || { #safety unsafe { #program::from_raw(result) } };));
        checked.extend(quote!(.map_err(|error| building::with_logs(error, failed().as_ref()))));
    }
    let checked = (!checked.is_empty()).then(|| quote!(#checked?;));

    let result = result(wrapper, command, parts);
    let bind = (command.result.shape != Shape::Void).then(|| quote!(let result =));
    let (after, values) = (&parts.after, parts.outputs.iter().map(|(value, _)| value));
    let value = if parts.outputs.len() == 1 { quote!(#(#values)*) } else { quote!((#(#values),*)) };
    quote! {
        #safety
        #bind unsafe { #invoke };
        #adopt_failed
        #checked
        #result
        #(#after)*
        Ok(#value)
    }
}

/// What the command returns comes first among the outputs.
fn result(wrapper: &Wrapper, command: &Command, parts: &mut Parts) -> Option<TokenStream> {
    let (statement, declared) = match &command.result.shape {
        Shape::Void => return None,
        _ if command.returns_status() => return None,
        Shape::Value(Element::Handle(handle))
            if wrapper.is_owned(handle) && wrapper.can_own(&command.result) =>
        {
            let (take, safety) = output::take(&command.result);
            (
                Some(quote!(#safety let result = unsafe { call.#take(result) }?;)),
                wrapper.handle(handle),
            )
        }
        Shape::Memory { .. } => {
            (Some(quote!(let result = call.address(result)?;)), quote!(NonNull<c_void>))
        }
        _ => (None, rust::c_type(&command.result.c_type, &quote!(sys::))),
    };
    parts.outputs.insert(0, (quote!(result), declared));
    statement
}

/// The host memory of a transfer, where the method can check its length.
pub fn is_checked_memory(param: &Param) -> bool {
    let Shape::Memory { space: Space::Host, length: Some(length) } = &param.shape else {
        return false;
    };
    param.lifetime == Lifetime::Event && matches!(length, Length::Param(_) | Length::Region { .. })
}

/// Whether waiting for the command is all that it takes to make it safe.
pub fn has_blocking_form(wrapper: &Wrapper, command: &Command) -> bool {
    let home = wrapper.model.home(command, &wrapper.owned);
    command.blocking_param().is_some_and(|blocking| blocking.c_type.is("cl_bool"))
        && command.params.iter().any(is_checked_memory)
        && hazards(wrapper, command).len() == 1
        && Arguments { wrapper, command, home }.wait_list().is_some()
        && matches!(home, Home::Receiver(_, it) if it.is_object("cl_command_queue"))
}

fn blocking_form(
    wrapper: &Wrapper,
    c_name: &str,
    command: &Command,
    name: &str,
    parts: &Parts,
) -> Option<TokenStream> {
    let short =
        ident(name.strip_prefix("enqueue_").filter(|_| has_blocking_form(wrapper, command))?);
    let blocking: Ident = local(command.blocking_param()?);
    let memory = command.params.iter().find(|param| is_checked_memory(param))?;
    let slice = if memory.direction == Direction::In { quote!(&[u8]) } else { quote!(&mut [u8]) };

    let inputs =
        parts.inputs.iter().filter(|(name, _)| *name != blocking).map(|(name, declared)| {
            if *name == local(memory) { quote!(#name: #slice) } else { quote!(#name: #declared) }
        });
    let args = parts.inputs.iter().map(|(name, _)| name);
    let about = doc(&format!("The blocking form of {}", docs::command(wrapper.model, c_name)));
    let safety = comment("SAFETY: the command is done with the slice before `transfer` returns.");
    let (name, gate) = (ident(name), marks(&command.origin));
    let receiver = receiver(wrapper, command, wrapper.model.home(command, &wrapper.owned));
    let (generics, output) = (parts.generics(), parts.output_type());
    Some(quote! {
        #about
        #gate
        #[doc(alias = #c_name)]
        #[inline]
        pub fn #short #generics(#receiver #(#inputs),*) -> Result<#output> {
            crate::ended::transfer(self, wait, |#blocking, wait| {
                #safety
                unsafe { self.#name(#(#args),*) }
            })
        }
    })
}
