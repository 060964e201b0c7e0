//! What an entry point tells the run time so that `--contents` can store the program's data.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::entry::Entry;
use super::variable;
use crate::model::{Direction, Element, Length, Ownership, Param, Primitive, Role, Shape, Space};

/// Statements on either side of the driver's call, between the call's two records.
#[derive(Default)]
pub struct Hooks {
    pub before: TokenStream,
    pub after: TokenStream,
}

impl Entry<'_> {
    pub fn contents_hooks(&self) -> Hooks {
        let mut hooks = self.work().or_else(|| self.bookkeeping()).unwrap_or_default();
        let collect = quote!(call.collect_contents(););
        if let Some(blocking) = self.command.blocking_param().map(|param| variable(&param.name)) {
            hooks.after.extend(quote!(if #blocking != CL_FALSE { #collect }));
        } else if matches!(self.command.role, Some(Role::Wait | Role::SharedFree)) {
            hooks.after.extend(collect);
        }
        hooks
    }

    /// A command that uses memory which the host may reach.
    fn work(&self) -> Option<Hooks> {
        let command = self.command;
        let memory = || command.params.iter().filter(|param| is_memory(param));
        let pointer = memory().next().map(|param| variable(&param.name));
        let (object, mut mapped) = (self.handle("cl_mem"), None);
        let is_enqueued = self.timed_event().is_some();
        let describe = match command.role {
            Some(Role::SharedFree) => {
                let free = match pointer {
                    Some(pointer) => quote!(|_, work| work.frees(#pointer)),
                    None => {
                        let (list, count) = self.counted(Element::Address)?;
                        quote!(|call, work| work.frees_each(call, #list.cast_const(), #count as usize))
                    }
                };
                return Some(Hooks { before: quote!(call.work(#free);), ..Hooks::default() });
            }
            _ if !is_enqueued => return None,
            Some(Role::Read | Role::Write | Role::SharedCopy | Role::SharedFill) => {
                let uses = memory().filter_map(|param| {
                    let (pointer, extent) = (variable(&param.name), self.extent(param)?);
                    let verb = if param.direction == Direction::Out {
                        quote!(writes)
                    } else {
                        quote!(reads)
                    };
                    Some(quote!(let extent = #extent; work.#verb(call, #pointer, extent);))
                });
                let uses = uses.reduce(|first, second| quote!(#first #second))?;
                quote!(|call, work| { #uses })
            }
            Some(Role::Map | Role::SharedMap) => {
                let region = memory().next().unwrap_or(&command.result);
                let (pointer, extent) = (pointer.unwrap_or(returned()), self.extent(region)?);
                let flags = self.find(|shape| shape.group() == Some("cl_map_flags"))?;
                mapped = Some(quote! {
                    if let (Some(work), CL_SUCCESS) = (&mut work, code) {
                        let extent = #extent;
                        work.mapped(&mut call, (#object, #pointer), extent, #flags);
                    }
                });
                quote!(|_, _| {})
            }
            Some(Role::Unmap | Role::SharedUnmap) => {
                let pointer = pointer?;
                quote!(|_, work| work.unmaps(#object, #pointer))
            }
            Some(Role::Launch) => {
                let kernel = self.handle("cl_kernel");
                quote!(|_, work| work.launches(Some(#kernel)))
            }
            _ => {
                self.find(|shape| shape.handle() == Some("cl_command_buffer_khr"))?;
                quote!(|_, work| work.launches(None))
            }
        };
        Some(Hooks {
            before: quote! {
                let mut work = call.work(#describe);
                let event_place = Work::event_place(&mut work, event_place);
            },
            after: quote!(#mapped if let Some(work) = work { call.enqueued(work, code, event_place); }),
        })
    }

    /// A command that makes or changes an object whose state later commands need.
    fn bookkeeping(&self) -> Option<Hooks> {
        let command = self.command;
        let (kernel, event) = (self.handle("cl_kernel"), self.handle("cl_event"));
        let argument = |position: usize| Some(variable(&command.params.get(position)?.name));
        // A vendor's setter may go by a name instead.
        let index = self.find(|shape| *shape == Shape::Value(Element::Number(Primitive::U32)));
        let statement = match command.role {
            Some(Role::SetUserEventStatus) => {
                let status = self.user_event_status();
                let before = quote!(call.setting_user_event(#event, #status););
                return Some(Hooks { before, after: quote!(call.set_user_event();) });
            }
            Some(Role::CreateUserEvent) => quote!(call.made_user_event(returned);),
            Some(Role::Query) if command.params.first()?.shape.handle() == Some("cl_event") => {
                quote!(call.collect_contents();)
            }
            Some(Role::Query)
                if command.params.get(1)?.shape.group() == Some("cl_program_info") =>
            {
                let value = self.find(|shape| matches!(shape, Shape::Selected { .. }))?;
                let (program, name) = (argument(0)?, argument(1)?);
                quote!(call.program_queried(#program, #name, #value);)
            }
            Some(Role::KernelArg) => {
                let index = index?;
                quote!(call.clear_pointer(#kernel, #index);)
            }
            Some(Role::KernelArgPointer) => {
                let (index, pointer) = (index?, argument(2)?);
                quote!(call.set_pointer(#kernel, #index, #pointer as usize);)
            }
            Some(Role::CreateKernel) => match self.listed("cl_kernel") {
                Some(kernels) => quote!(call.made_kernels(#kernels);),
                None => quote!(call.made_kernel(returned);),
            },
            Some(Role::KernelExecInfo) => quote!(call.set_indirect(#kernel);),
            Some(Role::CloneKernel) => quote!(call.cloned_kernel(#kernel, returned);),
            Some(Role::SharedAlloc) => {
                let Length::Param(size) = command.result.shape.length()? else { return None };
                let (size, sharing) = (self.size(size), self.sharing());
                quote!(call.allocated(returned, #size, #sharing);)
            }
            _ if command.result.ownership != Ownership::Created => return None,
            _ if command.result.shape.handle() == Some("cl_context") => {
                quote!(call.made_context(returned);)
            }
            _ => self.made_from_host()?,
        };
        Some(Hooks { after: quote!(if code == CL_SUCCESS { #statement }), ..Hooks::default() })
    }

    /// SVM has flags that say so. Of the other allocations, only one that must name a device is that device's alone.
    fn sharing(&self) -> TokenStream {
        let mut params = self.command.params.iter();
        let is_wide = |group: &str| self.model.groups[group].primitive == Primitive::U64;
        let flags =
            self.find(|shape| matches!(shape, Shape::Value(Element::Group(it)) if is_wide(it)));
        match flags {
            Some(flags) => quote!(Sharing::of_flags(#flags)),
            None if params.any(|it| it.shape.handle() == Some("cl_device_id") && !it.nullable) => {
                quote!(Sharing::Never)
            }
            None => quote!(Sharing::Always),
        }
    }

    fn made_from_host(&self) -> Option<TokenStream> {
        let is_host =
            |param: &&Param| matches!(param.shape, Shape::Memory { space: Space::Host, .. });
        let param = self.command.params.iter().find(is_host)?;
        let host = variable(&param.name);
        let pitches = match param.shape.length()? {
            Length::Param(size) => {
                let size = self.size(size);
                return Some(quote!(call.made_buffer(#host, #size);));
            }
            Length::Image { description, .. } => {
                let description = variable(description);
                quote!(call.pitches_in(#description))
            }
            Length::Planes { row_pitch, slice_pitch, .. } => {
                let (row, slice) = (variable(row_pitch), or(slice_pitch.as_ref(), quote!(0)));
                quote!([#row, #slice])
            }
            _ => return None,
        };
        Some(quote!(let pitches = #pitches; call.made_image(returned, #host, pitches);))
    }

    fn extent(&self, param: &Param) -> Option<TokenStream> {
        match param.shape.length()? {
            Length::Param(size) => {
                let size = self.size(size);
                Some(quote!(Extent::Bytes(#size)))
            }
            Length::Region { origin, region, row_pitch, slice_pitch, image } => {
                let pitches = [row_pitch, slice_pitch].map(|name| {
                    let pitch = variable(name);
                    match self.command.param(name).map(|param| param.direction) {
                        Some(Direction::Out) => quote!(call.read(#pitch).unwrap_or(0)),
                        _ => quote!(#pitch),
                    }
                });
                let [origin, image] =
                    [origin, image].map(|name| or(name.as_ref(), quote!(null_mut())));
                let region = variable(region);
                Some(quote! {
                    Extent::Region { origin: #origin, region: #region, pitches: [#(#pitches),*], image: #image }
                })
            }
            _ => None,
        }
    }

    /// A parameter of any integer type, as a `usize`.
    fn size(&self, name: &str) -> TokenStream {
        let element = self.command.param(name).and_then(|param| param.shape.element());
        let cast = (element != Some(&Element::Number(Primitive::Usize))).then(|| quote!(as usize));
        let size = variable(name);
        quote!(#size #cast)
    }

    /// The array of these elements, and its length.
    fn counted(&self, element: Element) -> Option<(Ident, Ident)> {
        self.command.params.iter().find_map(|param| match &param.shape {
            Shape::Array { of, length: Length::Param(count) } if *of == element => {
                Some((variable(&param.name), variable(count)))
            }
            _ => None,
        })
    }
}

/// For a callback that is told of an event and its status, or of the end of a memory object.
pub fn in_callback(callback: &Param, params: &[Param]) -> Option<TokenStream> {
    if let Some(object) = callback.destroyed().filter(|object| object.is_object("cl_mem")) {
        let object = variable(&object.name);
        return Some(quote!(call.memory_given_back(#object);));
    }
    let [event, status, ..] = params else { return None };
    let is_event = event.shape.handle() == Some("cl_event") && status.c_type.is("cl_int");
    let (event, status) = (variable(&event.name), variable(&status.name));
    is_event.then(|| quote!(call.event_reached(#event, #status);))
}

fn is_memory(param: &Param) -> bool {
    matches!(param.shape, Shape::Memory { .. })
}

fn returned() -> Ident {
    crate::emit::rust::ident("returned")
}

fn or(name: Option<&String>, otherwise: TokenStream) -> TokenStream {
    name.map(|name| variable(name)).map_or(otherwise, |name| quote!(#name))
}
