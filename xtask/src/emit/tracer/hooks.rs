//! What a command's role adds to its entry point.

use proc_macro2::TokenStream;
use quote::quote;

use super::encode::Scope;
use super::entry::Entry;
use super::shortcut::{Shortcut, Way};
use super::variable;
use crate::model::{Direction, Element, Length, Role, Shape};

/// What a role adds to the straight line.
#[derive(Default)]
pub struct Hooks {
    pub before: TokenStream,
    /// Runs once the inputs are recorded, since a note of contents counts only between a call's two records.
    pub within: TokenStream,
    /// Replaces the plain call.
    pub around: Option<TokenStream>,
    pub after: TokenStream,
    /// Runs when the call has been recorded.
    pub last: TokenStream,
    /// Set if a call that a filter leaves out can mostly do without the others.
    pub shortcut: Option<Shortcut>,
}

impl Entry<'_> {
    pub fn hooks(&self, scope: &Scope) -> Hooks {
        let passed: Vec<_> = self.command.params.iter().map(|param| self.passed(param)).collect();
        let pass_on = quote!(next(#(#passed),*));
        let mut hooks = Hooks::default();
        // For hooks that do nothing unless the call is recorded.
        let unconditional = Some(Shortcut::default());
        let untimed = Shortcut::when(quote!(!busy.is_timing()));
        let Some(role) = self.command.role else {
            if let Some(after) = self.copy_dimensions() {
                return Hooks { after, ..hooks };
            }
            let describe = |it| quote!(if code == CL_SUCCESS { call.describe_devices(#it); });
            hooks.after.extend(self.listed("cl_device_id").map(describe));
            return Hooks { shortcut: unconditional, ..hooks };
        };
        match role {
            Role::ExtensionLookup => {
                let Some(name) = self.find(|shape| *shape == Shape::Text) else { return hooks };
                let platform = self.handle("cl_platform_id");
                hooks.after =
                    quote!(let returned = call.wrap_extension(#platform, #name, returned););
            }
            Role::CreateKernel | Role::CloneKernel => hooks.after = self.label(),
            Role::CreateQueue => {
                let (method, properties) =
                    match self.find(|shape| matches!(shape, Shape::Properties(_))) {
                        Some(list) => (quote!(create_queue_from_list), Some(list)),
                        None => (
                            quote!(create_queue),
                            self.find(|shape| matches!(shape, Shape::Value(Element::Group(_)))),
                        ),
                    };
                let device = self.handle("cl_device_id");
                hooks.around =
                    properties.map(|it| quote!(call.#method(#device, #it, |#it| #pass_on)));
                hooks.after =
                    quote!(if !returned.is_null() { call.after_making_queue(returned, #device); });
                hooks.shortcut = untimed;
            }
            Role::Build => {
                let program = match self.command.returns_status() {
                    true => self.handle("cl_program"),
                    false => quote!(returned),
                };
                let callback = self.find(|shape| matches!(shape, Shape::Callback { .. }));
                let describe = quote!(call.describe_build(#program, code););
                hooks.after = match callback {
                    Some(callback) => quote!(if #callback.is_none() { #describe }),
                    None => describe,
                };
                hooks.shortcut = unconditional;
            }
            Role::SetQueueProperties => {
                if let [queue, flags, enable, old] = &passed[..] {
                    hooks.around = Some(
                        quote!(call.set_queue_properties(#queue, (#flags, #enable, #old), |#flags| #pass_on)),
                    );
                }
                hooks.shortcut = untimed;
            }
            Role::Query => return self.query_hooks(scope, &pass_on).unwrap_or_default(),
            Role::SetUserEventStatus => {
                let status = self.user_event_status();
                hooks.before = quote!(call.before_ending_user_event(#status););
                hooks.shortcut = Shortcut::when(quote!(#status == CL_COMPLETE));
            }
            Role::Wait => {
                hooks.last = quote!(call.collect_times(););
                hooks.shortcut = Shortcut::by(Way::WaitIf(quote!(true)));
            }
            // An event keeps no other event alive, and programs release one for each command.
            Role::Release if self.find(|shape| shape.handle() == Some("cl_event")).is_some() => {
                hooks.around = Some(quote!(call.release_event(|| #pass_on)));
                hooks.shortcut = Shortcut::by(Way::ReleaseEvent);
            }
            Role::Release => {
                let owner = self.find(|shape| {
                    matches!(shape.handle(), Some("cl_context" | "cl_command_queue"))
                });
                hooks.before = quote!(call.collect_times(););
                hooks.within.extend(owner.map(|it| quote!(call.before_releasing(#it.cast());)));
                let device = self.find(|shape| shape.handle() == Some("cl_device_id"));
                hooks.within.extend(device.map(|it| quote!(call.before_releasing_device(#it);)));
                hooks.shortcut = Shortcut::when(quote!(!busy.has_times_to_collect()));
            }
            Role::Retain | Role::Platforms | Role::Loader | Role::LoadCode => {}
            Role::Launch => {
                hooks.after.extend(self.note_dimensions());
                hooks.shortcut = unconditional;
            }
            Role::KernelArg
            | Role::KernelArgPointer
            | Role::KernelExecInfo
            | Role::NativeLaunch => {}
            Role::Read | Role::Write | Role::Copy | Role::Fill | Role::Map | Role::Unmap => {}
            Role::SharedAlloc | Role::SharedFree | Role::SharedCopy | Role::SharedFill => {}
            Role::SharedMap | Role::SharedUnmap => {}
            Role::Marker | Role::Barrier | Role::Flush | Role::CreateUserEvent | Role::Interop => {}
        }
        hooks
    }

    fn label(&self) -> TokenStream {
        match self.listed("cl_kernel") {
            Some(kernels) => quote!(if code == CL_SUCCESS { call.label_kernels(#kernels); }),
            None => quote!(call.label_kernel(returned);),
        }
    }

    /// For a launch that gives a handle by which it can be changed.
    fn note_dimensions(&self) -> Option<TokenStream> {
        let place = self.find(
            |shape| matches!(shape, Shape::One(Element::Handle(handle)) if handle != "cl_event"),
        )?;
        let dimensions =
            self.command.params.iter().find_map(|param| match param.shape.length()? {
                Length::Dimensions { dimensions } => Some(variable(dimensions)),
                _ => None,
            })?;
        Some(quote!(if code == CL_SUCCESS { call.note_dimensions(#place, #dimensions); }))
    }

    /// For a command that gives a new handle for each in a list.
    fn copy_dimensions(&self) -> Option<TokenStream> {
        let lists = |direction| {
            let params = self.command.params.iter().filter(move |it| it.direction == direction);
            params.filter(|it| matches!(it.shape, Shape::Array { of: Element::Handle(_), .. }))
        };
        let copies = lists(Direction::Out).next()?;
        let originals = lists(Direction::In).find(|it| it.shape == copies.shape)?;
        let Length::Param(count) = copies.shape.length()? else { return None };
        let names = [&originals.name, &copies.name, count].map(|name| variable(name));
        Some(quote!(if code == CL_SUCCESS { call.copy_dimensions(#(#names),*); }))
    }

    /// An array that the command fills with handles of this type, its capacity, and the place for their count.
    pub(super) fn listed(&self, handle: &str) -> Option<TokenStream> {
        let mut params = self.command.params.iter();
        let array = params
            .find(|it| it.direction == Direction::Out && it.shape.handle() == Some(handle))?;
        let Length::Returned { capacity, count } = array.shape.length()? else { return None };
        let names = [&array.name, capacity, count].map(|name| variable(name));
        Some(quote!(#(#names),*))
    }

    /// The queries whose answers device timing or held events would change.
    fn query_hooks(&self, scope: &Scope, pass_on: &TokenStream) -> Option<Hooks> {
        let (value, by, capacity, count) =
            self.command.params.iter().find_map(|param| match &param.shape {
                Shape::Selected {
                    by, size: Some(Length::Returned { capacity, count }), ..
                } => Some((&param.name, by, capacity, count)),
                _ => None,
            })?;
        let group = scope.group_of(by)?;
        let [object, name, size, value, size_ret] =
            [&self.command.params[0].name, by, capacity, value, count].map(|name| variable(name));
        let counts_references =
            self.model.groups[group].members.iter().any(|member| member.short == "REFERENCE_COUNT");
        let method = match (self.command.params[0].shape.handle(), group) {
            (Some("cl_command_queue"), "cl_command_queue_info") => Some(quote!(query_queue)),
            (Some("cl_device_id"), "cl_device_info") => Some(quote!(query_device)),
            (Some("cl_event"), "cl_event_info") => Some(quote!(query_event)),
            (Some("cl_event"), "cl_profiling_info") => Some(quote!(query_profile)),
            _ => None,
        };
        let shortcut = match group {
            "cl_profiling_info" => Shortcut::when(quote!(!busy.hides_profiling())),
            _ if counts_references => Shortcut::when(quote!(!busy.may_disguise(#name))),
            _ => None,
        };
        let query = quote!(Query { name: #name, size: #size, value: #value, size_ret: #size_ret });
        Some(Hooks {
            within: if counts_references {
                quote!(call.before_query(#name);)
            } else {
                TokenStream::new()
            },
            around: method.map(|method| quote!(call.#method(#object, #query, |#query| #pass_on))),
            shortcut,
            ..Hooks::default()
        })
    }
}
