//! Checks of the programs that a command takes. A parameter's name says what its programs are for.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, is_copied};
use crate::model::{Home, Length, Param, Role, Shape};

impl Arguments<'_> {
    pub fn check_programs(&self) -> Option<TokenStream> {
        let Home::Receiver(receiver, _) = self.home else { return None };
        let programs = |name| self.fitting(name, |param| is_slice(param, "cl_program"));
        match (receiver, self.command.role) {
            ("cl_context", Some(Role::Build)) => {
                programs("input_programs").map(|parts| quote!(call.linkable(self, #parts)?;))
            }
            ("cl_program", Some(Role::Build)) => {
                programs("input_headers").map(|headers| quote!(call.includable(#headers)?;))
            }
            // Drivers do refuse to look one kernel up by its name.
            ("cl_program", Some(Role::CreateKernel)) => {
                self.command.param("kernels").map(|_| quote!(call.linked(self)?;))
            }
            ("cl_context", None) if self.command.result.shape.handle() == Some("cl_program") => {
                let devices = self.fitting("device_list", |it| is_slice(it, "cl_device_id"))?;
                let names =
                    self.fitting("kernel_names", |it| it.shape == Shape::Text && is_copied(it))?;
                Some(quote!(call.built_in(#devices, #names)?;))
            }
            _ => None,
        }
    }
}

fn is_slice(param: &Param, handle: &str) -> bool {
    matches!(param.shape, Shape::Array { length: Length::Param(_), .. })
        && param.shape.handle() == Some(handle)
        && !param.nullable
        && is_copied(param)
}
