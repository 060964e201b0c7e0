//! Checks of the memory objects that a command takes. One handle type serves buffers, images and
//! pipes, so the parameter's name says which is meant, and its prefix which origin goes with it.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::argument::{Arguments, local};
use crate::model::{Element, Home, Param, Role, Shape};

impl Arguments<'_> {
    pub fn check_objects(&self) -> impl Iterator<Item = TokenStream> {
        let mem = Shape::Value(Element::Handle("cl_mem".to_owned()));
        let objects = self.command.params.iter().filter(move |it| it.shape == mem && !it.nullable);
        let copied = self.command.param("src_buffer").zip(self.command.param("dst_buffer"));
        let apart = copied.map(|(from, to)| {
            let (from, to) = (local(from), local(to));
            quote!(call.apart(#from, #to)?;)
        });
        let survives = self.survives(&objects.clone().map(local).collect::<Vec<_>>());
        objects.filter_map(|param| self.check_object(param)).chain(apart).chain(survives)
    }

    fn survives(&self, objects: &[Ident]) -> Option<TokenStream> {
        self.command.param("region")?;
        let (from, to) = match (self.command.role?, objects) {
            (Role::Fill, [to]) => (quote!(None), to),
            (Role::Copy, [from, to]) => (quote!(Some(#from)), to),
            _ => return None,
        };
        Some(match self.command.event_param() {
            Some(_) => quote!(call.survives_box(#from, #to)?;),
            None => quote!(call.survives_recorded_box(#from, #to)?;),
        })
    }

    fn check_object(&self, param: &Param) -> Option<TokenStream> {
        let object = match (self.home, local(param)) {
            (Home::Receiver(_, receiver), _) if receiver.name == param.name => quote!(self),
            (_, name) => quote!(#name),
        };
        let (prefix, kind) = param.name.split_at(param.name.rfind('_').map_or(0, |at| at + 1));
        let own = |what: &str| {
            let names = [format!("{prefix}{what}"), format!("{}_{what}", param.name)];
            names.iter().find_map(|name| self.command.param(name)).map(local)
        };
        let region = self.command.param("region").map(local);
        Some(match (kind, own("origin"), region) {
            ("image", Some(origin), Some(region)) => {
                quote!(call.within_image(#object, #origin, #region)?;)
            }
            ("image", ..) => quote!(call.image_type(#object)?;),
            ("pipe", ..) => quote!(call.is_a(#object, MemObjectType::PIPE)?;),
            ("buffer", Some(origin), Some(region)) => {
                let (row, slice) = (own("row_pitch")?, own("slice_pitch")?);
                quote!(call.within_buffer(#object, #origin, #region, [#row, #slice])?;)
            }
            ("buffer", None, Some(region)) => {
                let image = self.command.params.iter().find(|it| it.name.ends_with("image"))?;
                let (offset, image) = (own("offset")?, local(image));
                quote!(call.holds_pixels(#object, #offset, #image, #region)?;)
            }
            ("buffer", ..) => quote!(call.is_a(#object, MemObjectType::BUFFER)?;),
            _ => return None,
        })
    }
}
