//! Checks of the programs that a command takes. A parameter's name says what its programs are for.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, local};
use crate::model::{Home, Role};

impl Arguments<'_> {
    pub fn check_programs(&self) -> Option<TokenStream> {
        let Home::Receiver(receiver, _) = self.home else { return None };
        let param = |name: &str| self.command.param(name).map(local);
        match (receiver, self.command.role) {
            ("cl_context", Some(Role::Build)) => {
                param("input_programs").map(|parts| quote!(call.linkable(self, #parts)?;))
            }
            ("cl_program", Some(Role::Build)) => {
                param("input_headers").map(|headers| quote!(call.includable(#headers)?;))
            }
            // Drivers do refuse to look one kernel up by its name.
            ("cl_program", Some(Role::CreateKernel)) => {
                param("kernels").map(|_| quote!(call.linked(self)?;))
            }
            _ => {
                let (devices, names) = param("device_list").zip(param("kernel_names"))?;
                Some(quote!(call.built_in(#devices, #names)?;))
            }
        }
    }
}
