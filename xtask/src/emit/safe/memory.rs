//! Checks of the memory objects that a command takes. One handle type serves buffers, images and
//! pipes, so the parameter's name says which is meant, and its prefix which origin goes with it.

use proc_macro2::TokenStream;
use quote::quote;

use super::argument::{Arguments, is_corner, is_size, local};
use crate::model::{Home, Length, Param, Role, Shape};

fn is_object(param: &Param) -> bool {
    param.is_object("cl_mem")
}

impl Arguments<'_> {
    pub fn check_objects(&self) -> Vec<TokenStream> {
        let objects = Vec::from_iter(self.command.params.iter().filter(|param| is_object(param)));
        let checks = objects.iter().filter_map(|param| self.check_object(param));
        checks
            .chain(self.apart())
            .chain(self.survives(&objects))
            .chain(self.survives_fill())
            .collect()
    }

    /// What the method calls a parameter.
    pub fn value(&self, param: &Param) -> TokenStream {
        match (self.home, local(param)) {
            (Home::Receiver(_, receiver), _) if receiver.name == param.name => quote!(self),
            _ if self.wait_list() == Some(param) => quote!(wait.events()),
            (_, name) => quote!(#name),
        }
    }

    /// The parameter of this name, unless a check could not take it.
    fn fitting(&self, name: &str, fits: fn(&Param) -> bool) -> Option<TokenStream> {
        self.command.param(name).filter(|param| fits(param)).map(|param| self.value(param))
    }

    fn apart(&self) -> Option<TokenStream> {
        let from = self.fitting("src_buffer", is_object)?;
        let to = self.fitting("dst_buffer", is_object)?;
        Some(quote!(call.apart(#from, #to)?;))
    }

    fn survives(&self, objects: &[&Param]) -> Option<TokenStream> {
        self.command.param("region")?;
        let objects = Vec::from_iter(objects.iter().map(|param| self.value(param)));
        let (from, to) = match (self.command.role?, &objects[..]) {
            (Role::Fill, [to]) => (quote!(None), to),
            (Role::Copy, [from, to]) => (quote!(Some(#from)), to),
            (Role::Write | Role::Map, _) => {
                let image = self.fitting("image", is_object)?;
                return Some(quote!(call.counts_pixels(#image)?;));
            }
            _ => return None,
        };
        Some(match self.command.event_param() {
            Some(_) => quote!(call.survives_box(#from, #to)?;),
            None => quote!(call.survives_recorded_box(#from, #to)?;),
        })
    }

    fn survives_fill(&self) -> Option<TokenStream> {
        let is_slice = |it: &Param| {
            matches!(it.shape, Shape::Bytes { length: Length::Param(_) })
                && it.is_copied()
                && !it.nullable
        };
        let (to, pattern) =
            (self.fitting("buffer", is_object)?, self.fitting("pattern", is_slice)?);
        let (offset, size) = (self.fitting("offset", is_size)?, self.fitting("size", is_size)?);
        let fills = self.command.role == Some(Role::Fill);
        fills.then(|| quote!(call.survives_fill(#to, #pattern, #offset, #size)?;))
    }

    fn check_object(&self, param: &Param) -> Option<TokenStream> {
        let object = self.value(param);
        let (prefix, kind) = param.name.split_at(param.name.rfind('_').map_or(0, |at| at + 1));
        let own = |what: &str, fits| {
            let names = [format!("{prefix}{what}"), format!("{}_{what}", param.name)];
            names.iter().find_map(|name| self.fitting(name, fits))
        };
        let check_box = || {
            let region = self.fitting("region", is_corner)?;
            Some(match (kind, own("origin", is_corner)) {
                ("image", Some(origin)) => quote!(call.within_image(#object, #origin, #region)?;),
                ("buffer", Some(origin)) => {
                    let (row, slice) = (own("row_pitch", is_size)?, own("slice_pitch", is_size)?);
                    quote!(call.within_buffer(#object, #origin, #region, [#row, #slice])?;)
                }
                ("buffer", None) => {
                    let is_image = |it: &&Param| it.name.ends_with("image") && is_object(it);
                    let image = self.value(self.command.params.iter().find(is_image)?);
                    let offset = own("offset", is_size)?;
                    quote!(call.holds_pixels(#object, #offset, #image, #region)?;)
                }
                _ => return None,
            })
        };
        check_box().or_else(|| match kind {
            "image" => Some(quote!(call.image_type(#object)?;)),
            "pipe" => Some(quote!(call.is_a(#object, MemObjectType::PIPE)?;)),
            "buffer" => Some(quote!(call.is_a(#object, MemObjectType::BUFFER)?;)),
            _ => None,
        })
    }
}
