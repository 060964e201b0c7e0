//! The statement that records a parameter, for each shape. `docs/trace-format.md` gives the encoding.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::variable;
use crate::emit::rust::{self, decimal, ident};
use crate::model::{
    CType, Command, Content, Direction, Element, Length, Model, Param, Part, Primitive, Shape,
};

/// Where the names in a shape lead: to a command's parameters, or to the fields of `item`.
pub struct Scope<'m> {
    model: &'m Model,
    siblings: Vec<(&'m str, &'m Shape)>,
    in_struct: bool,
}

/// Whether a record holds what the pointer leads to, and not just the value that was passed.
pub fn is_followed(shape: &Shape) -> bool {
    use Shape::{Callback, InlineText, Memory, Opaque, UserData, Value, Void};
    !matches!(
        shape,
        Void | Value(_)
            | InlineText { .. }
            | Memory { .. }
            | Callback { .. }
            | UserData
            | Opaque { .. }
    )
}

fn choice(
    cases: impl IntoIterator<Item = (TokenStream, TokenStream)>,
    otherwise: TokenStream,
) -> TokenStream {
    let cases = Vec::from_iter(
        cases.into_iter().map(|(is_case, run)| quote!(if rarely(#is_case) { #run })),
    );
    if cases.is_empty() { otherwise } else { quote!(#(#cases else)* { #otherwise }) }
}

fn is_output(param: &Param) -> bool {
    param.direction == Direction::Out && is_followed(&param.shape)
}

impl<'m> Scope<'m> {
    pub fn of(model: &'m Model, params: &'m [Param]) -> Self {
        Self {
            model,
            siblings: params.iter().map(|param| (&*param.name, &param.shape)).collect(),
            in_struct: false,
        }
    }

    /// As [`Self::input`], for a command. Only there does the reader expect packed sizes.
    pub fn argument(&self, param: &Param) -> TokenStream {
        match &param.shape {
            Shape::Array { of: Element::Number(Primitive::Usize), length } if !is_output(param) => {
                let sizes = variable(&param.name).into_token_stream();
                let (prelude, count) = self.computed(length, &sizes);
                quote!(#prelude record.sizes(#sizes.cast(), #count);)
            }
            _ => self.input(param),
        }
    }

    pub fn input(&self, param: &Param) -> TokenStream {
        let value = variable(&param.name);
        if is_output(param) {
            quote!(record.unread(#value);)
        } else {
            self.whole(param, &quote!(#value))
        }
    }

    /// The statements for a command's outputs, apart from its result.
    pub fn outputs(&self, command: &Command) -> TokenStream {
        let outputs: Vec<_> = command.params.iter().filter(|param| is_output(param)).collect();
        if let [value, size] = outputs[..]
            && let Some(answer) = self.answer(value, size)
        {
            return answer;
        }
        let statements = outputs.into_iter().map(|param| {
            let place = variable(&param.name);
            match command.status_param() == Some(param) {
                true => quote!(record.status(#place);),
                false => self.whole(param, &quote!(#place)),
            }
        });
        statements.collect()
    }

    /// A query's value and its size go together, so that the size is checked and read once.
    fn answer(&self, value: &Param, size: &Param) -> Option<TokenStream> {
        let Shape::Selected { by, size: Some(length), part } = &value.shape else { return None };
        let Length::Returned { capacity, count } = length else { return None };
        let [value, capacity, count] =
            [&value.name, capacity, (*count == size.name).then_some(count)?]
                .map(|name| self.sibling(name));
        let (prelude, filled) = self.computed(length, &value);
        let cases = self.rare_cases(by, &self.sibling(by), *part, &value, Some(&filled));
        let cases = cases
            .into_iter()
            .map(|(is_case, run)| (is_case, quote!(#prelude #run record.size(#count);)));
        Some(choice(cases, quote!(record.answer(#value, #capacity, #count);)))
    }

    pub fn whole(&self, param: &Param, value: &TokenStream) -> TokenStream {
        self.encode(&param.shape, &param.c_type, value)
    }

    /// The group of the constants in a sibling.
    pub fn group_of(&self, name: &str) -> Option<&'m str> {
        self.siblings.iter().find(|(sibling, _)| *sibling == name)?.1.group()
    }

    fn sibling(&self, name: &str) -> TokenStream {
        let field = ident(name);
        if self.in_struct { quote!(item.#field) } else { variable(name).into_token_stream() }
    }

    /// A struct that has both a handle and dimensions changes the launch with that handle.
    fn updated_launch(&self) -> Option<TokenStream> {
        let is_handle = |shape: &Shape| matches!(shape, Shape::Value(Element::Handle(_)));
        let (name, _) =
            self.siblings.iter().find(|(_, shape)| self.in_struct && is_handle(shape))?;
        Some(self.sibling(name))
    }

    fn encode(&self, shape: &Shape, c_type: &CType, value: &TokenStream) -> TokenStream {
        let count = |name: &str| self.length(&Length::Param(name.to_owned()), value);
        let is_untyped = c_type.pointee().is_none_or(|pointee| pointee.is("void"));
        let launch = self.updated_launch();
        match shape {
            Shape::Void | Shape::InlineText { .. } => TokenStream::new(),
            Shape::Value(Element::Number(Primitive::F32)) => {
                quote!(record.value(#value.to_bits().into());)
            }
            Shape::Value(Element::Number(Primitive::F64)) => {
                quote!(record.value(#value.to_bits());)
            }
            Shape::Value(Element::Handle(_) | Element::Address)
            | Shape::Memory { .. }
            | Shape::UserData
            | Shape::Opaque { .. } => {
                quote!(record.address(#value as u64);)
            }
            Shape::Value(Element::Group(_)) => quote!(record.constant(#value as u64);),
            Shape::Value(_) => quote!(record.value(#value as u64);),
            Shape::Callback { .. } => {
                quote!(record.address(#value.map_or(0, |function| function as usize as u64));)
            }
            Shape::One(Element::Number(Primitive::Usize)) => quote!(record.size(#value.cast());),
            Shape::One(of) => self.array(of, value, is_untyped, &quote!(1)),
            Shape::Array { length: Length::Dimensions { dimensions }, .. } if launch.is_some() => {
                let dimensions = self.sibling(dimensions);
                quote!(record.updated_sizes(#value, #dimensions, #launch);)
            }
            Shape::Array { of, length } => {
                let (prelude, length) = self.computed(length, value);
                let array = self.array(of, value, is_untyped, &length);
                quote!(#prelude #array)
            }
            Shape::Text => quote!(record.text(#value.cast());),
            Shape::Texts { count: name, lengths } => {
                let lengths =
                    lengths.as_ref().map_or(quote!(null_mut()), |lengths| self.sibling(lengths));
                let count = count(name);
                quote!(record.texts(#value.cast(), #count, #lengths);)
            }
            Shape::Blobs { count: name, lengths } => {
                let (count, lengths) = (count(name), self.sibling(lengths));
                quote!(record.blobs(#value.cast(), #count, #lengths);)
            }
            Shape::Bytes { length } => {
                let (prelude, length) = self.computed(length, value);
                quote!(#prelude record.bytes(#value.cast(), #length);)
            }
            Shape::Properties(group) => self.properties(group, value),
            Shape::Selected { by, size, part } => {
                let (prelude, size) = size.as_ref().map(|size| self.computed(size, value)).unzip();
                let cases = self.rare_cases(by, &self.sibling(by), *part, value, size.as_ref());
                let selected = match size {
                    Some(size) => choice(cases, quote!(record.bytes(#value.cast(), #size);)),
                    None => choice(cases, quote!(record.unread(#value);)),
                };
                quote!(#prelude #selected)
            }
            Shape::SelectedArray { by, count: name } => {
                let (count, tags) = (count(name), self.sibling(by));
                let cases = self.rare_cases(by, &quote!(tag), Part::Value, &quote!(block), None);
                let selected = choice(cases, quote!(record.unread(block);));
                quote! {
                    record.nested(#value, #count, 1, move |record, index, block| {
                        record.address(block as u64);
                        let Some(tag) = record.item(#tags, index) else { return record.unread(block) };
                        #selected
                    });
                }
            }
        }
    }

    fn length(&self, length: &Length, value: &TokenStream) -> TokenStream {
        let size = |name: &str| {
            let name = self.sibling(name);
            quote!(#name as usize)
        };
        match length {
            Length::Fixed(count) => decimal(*count).into_token_stream(),
            Length::Param(name) => size(name),
            Length::Dimensions { dimensions } => {
                let dimensions = self.sibling(dimensions);
                quote!(#dimensions.min(3) as usize)
            }
            Length::Returned { capacity, count } => {
                let (capacity, count) = (size(capacity), self.sibling(count));
                quote!(record.returned(#capacity, #count))
            }
            Length::Color { .. } => quote!(record.color_size(#value.cast())),
            Length::Region { .. } | Length::Image { .. } | Length::Planes { .. } => {
                unreachable!("only memory has such a length, and memory is not followed")
            }
        }
    }

    /// A length that needs the encoder is bound first.
    fn computed(&self, length: &Length, value: &TokenStream) -> (TokenStream, TokenStream) {
        let expression = self.length(length, value);
        match length {
            Length::Returned { .. } | Length::Color { .. } => {
                (quote!(let filled = #expression;), quote!(filled))
            }
            _ => (TokenStream::new(), expression),
        }
    }

    fn element_type(&self, element: &Element) -> TokenStream {
        match element {
            Element::Number(number) => rust::primitive(*number).into_token_stream(),
            Element::Group(group) => {
                rust::primitive(self.model.groups[group].primitive).into_token_stream()
            }
            Element::Handle(name) | Element::Struct(name) => ident(name).into_token_stream(),
            Element::Address => quote!(usize),
        }
    }

    fn array(
        &self,
        of: &Element,
        pointer: &TokenStream,
        is_untyped: bool,
        count: &TokenStream,
    ) -> TokenStream {
        let item_type = self.element_type(of);
        let pointer =
            if is_untyped { quote!(#pointer.cast::<#item_type>()) } else { pointer.clone() };
        let follow = self.pointers_in(of);
        if follow.is_empty() {
            return quote!(record.array(#pointer, #count););
        }
        let runs = decimal(follow.len() as u64);
        quote!(record.nested(#pointer, #count, #runs, move |record, _, item| { #(#follow)* });)
    }

    /// The statements for each pointer of `item` that is followed.
    fn pointers_in(&self, element: &Element) -> Vec<TokenStream> {
        let Element::Struct(name) = element else { return Vec::new() };
        let fields = self.model.fields(name);
        let siblings = fields.iter().map(|field| (&*field.name, &field.shape)).collect();
        let scope = Self { model: self.model, siblings, in_struct: true };
        let statements = fields.iter().flat_map(|field| {
            let value = scope.sibling(&field.name);
            match &field.shape {
                Shape::Value(inner) => scope
                    .pointers_in(inner)
                    .iter()
                    .map(|follow| quote!({ let item = #value; #follow }))
                    .collect(),
                shape if is_followed(shape) => {
                    let run = scope.encode(shape, &field.c_type, &value);
                    vec![quote!(record.address(#value as u64); #run)]
                }
                _ => Vec::new(),
            }
        });
        statements.collect()
    }

    /// A block is plain bytes, unless its tag says that it holds pointers or is all that gives its size. These are
    /// the condition and the statement for each such kind.
    fn rare_cases(
        &self,
        by: &str,
        tag: &TokenStream,
        part: Part,
        block: &TokenStream,
        size: Option<&TokenStream>,
    ) -> Vec<(TokenStream, TokenStream)> {
        let members =
            self.group_of(by).into_iter().flat_map(|group| &self.model.groups[group].members);
        let cases = members.filter_map(|member| {
            let payload = if part == Part::Input { &member.input } else { &member.payload };
            let run = match (&payload.as_ref()?.content, size) {
                (Content::Texts, Some(size)) => {
                    quote!(record.texts(#block.cast(), #size / size_of::<usize>(), null_mut());)
                }
                (Content::One(of) | Content::List(of), Some(size))
                    if !self.pointers_in(of).is_empty() =>
                {
                    let item_type = self.element_type(of);
                    self.array(of, block, true, &quote!(#size / size_of::<#item_type>()))
                }
                (Content::One(of), None) => self.array(of, block, true, &quote!(1)),
                _ => return None,
            };
            Some((ident(&member.name), run))
        });
        let cases: Vec<_> = cases.collect();
        let alike = cases.chunk_by(|(_, one), (_, other)| one.to_string() == other.to_string());
        alike
            .map(|alike| {
                let names = alike.iter().map(|(name, _)| name);
                (quote!(#(#tag as u64 == #names as u64)||*), alike[0].1.clone())
            })
            .collect()
    }

    fn properties(&self, group: &str, list: &TokenStream) -> TokenStream {
        let spans = self.model.groups[group].members.iter().filter_map(|member| {
            let Content::Terminated { end, .. } = member.content()? else { return None };
            let (key, end) = (ident(&member.name), ident(end));
            Some(quote!((#key as i64, #end as i64)))
        });
        quote!(record.properties(#list, &[#(#spans),*]);)
    }
}
