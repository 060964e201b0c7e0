//! Writing Rust: names, types, attributes, and the layout of a file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use super::package::Sources;
use crate::c::is_identifier;
use crate::model::{CType, Origin, Primitive, Provider};

const COMMENT: &str = "__comment!";
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref \
    return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Any C identifier, made safe where it is a keyword in Rust.
pub fn ident(name: &str) -> Ident {
    static KEYWORD_SET: LazyLock<BTreeSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    if matches!(name, "_" | "self" | "Self" | "super" | "crate") {
        Ident::new(&format!("{name}_"), Span::call_site())
    } else if name.len() <= 8 && KEYWORD_SET.contains(name) {
        Ident::new_raw(name, Span::call_site())
    } else {
        Ident::new(name, Span::call_site())
    }
}

/// The variant of a fieldless enum that `clforge-api` has under the same name.
pub fn variant(value: impl std::fmt::Debug) -> Ident {
    ident(&format!("{value:?}"))
}

pub fn option(value: Option<TokenStream>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

pub fn decimal(number: impl Into<u64>) -> Literal {
    Literal::u64_unsuffixed(number.into())
}

/// Small numbers in decimal, and the rest as the specification writes names and bits.
pub fn number(value: u64) -> Literal {
    let text = if value < 0x100 { value.to_string() } else { format!("{value:#X}") };
    text.parse().expect("it is a number")
}

pub fn doc(text: &str) -> TokenStream {
    let lines =
        text.lines().map(|line| if line.is_empty() { String::new() } else { format!(" {line}") });
    quote!(#(#[doc = #lines])*)
}

/// A statement that becomes a line comment, which tokens cannot hold.
pub fn comment(text: &str) -> TokenStream {
    quote!(__comment!(#text);)
}

/// Hides an experimental item unless that feature is on.
pub fn gate(origin: &Origin) -> Option<TokenStream> {
    origin.experimental.then(|| quote!(#[cfg(feature = "experimental")]))
}

pub fn provider_gate(provider: &Provider) -> Option<TokenStream> {
    gate(&Origin { experimental: provider.experimental, ..Origin::default() })
}

/// Marks an item that Khronos has renamed or removed.
pub fn deprecation(origin: &Origin) -> Option<TokenStream> {
    origin.retired.as_ref().map(|note| quote!(#[deprecated = #note]))
}

/// Both [`gate`] and [`deprecation`].
pub fn marks(origin: &Origin) -> TokenStream {
    gate(origin).into_iter().chain(deprecation(origin)).collect()
}

/// Keeps rustdoc's search working with C's names.
pub fn alias(c_name: &str, rust_name: &Ident) -> Option<TokenStream> {
    (rust_name != c_name).then(|| quote!(#[doc(alias = #c_name)]))
}

pub fn primitive(primitive: Primitive) -> Ident {
    ident(primitive.rust_name())
}

/// The FFI type, with the registry's types under `path`, such as `sys::`.
pub fn c_type(spelled: &CType, path: &TokenStream) -> TokenStream {
    match spelled {
        CType::Named(name) => match (name.as_str(), Primitive::from_c(name)) {
            ("void", _) => quote!(c_void),
            ("char", _) => quote!(c_char),
            (_, Some(number)) => primitive(number).into_token_stream(),
            (name, None) => {
                let name = ident(name);
                quote!(#path #name)
            }
        },
        CType::Pointer { to, constant } => {
            let to = c_type(to, path);
            if *constant { quote!(*const #to) } else { quote!(*mut #to) }
        }
        CType::Array { .. } => {
            unreachable!("only a field is an array, and its shape has the length")
        }
        CType::FunctionPointer { returns, params } => {
            let params = params.iter().map(|param| (param.name.as_deref(), &param.c_type));
            let function = function_type(params, returns, path);
            quote!(Option<#function>)
        }
    }
}

pub fn function_type<'a>(
    params: impl Iterator<Item = (Option<&'a str>, &'a CType)>,
    returns: &CType,
    path: &TokenStream,
) -> TokenStream {
    let params = params.map(|(name, spelled)| {
        let (name, spelled) = (name.map(ident).into_iter(), c_type(spelled, path));
        quote!(#(#name:)* #spelled)
    });
    let returns = return_type(returns, path);
    quote!(unsafe extern "system" fn(#(#params),*) #returns)
}

/// `-> T`, or nothing for `void`.
pub fn return_type(returns: &CType, path: &TokenStream) -> Option<TokenStream> {
    (!returns.is("void")).then(|| c_type(returns, path)).map(|returns| quote!(-> #returns))
}

/// Code sorted into modules that are all re-exported by their parent.
#[derive(Default)]
pub struct Modules(BTreeMap<String, TokenStream>);

impl Modules {
    pub fn push(&mut self, module: String, code: TokenStream) {
        self.0.entry(module).or_default().extend(code);
    }

    /// Adds `FOLDER/mod.rs` with `prelude`, and a file for each module, which sees that prelude.
    pub fn write(self, sources: &mut Sources, folder: &str, subject: &str, prelude: TokenStream) {
        let names: Vec<Ident> = self.0.keys().map(|name| ident(name)).collect();
        let parent = quote! {
            #![allow(unused_imports, reason = "what is used depends on registry and features")]
            #prelude
            #(mod #names;)*
            #(pub use self::#names::*;)*
        };
        sources.add(&format!("{folder}/mod"), &format!("{subject}."), parent);
        for (name, code) in self.0 {
            let doc = format!("{subject}: {name}.");
            sources.add(&format!("{folder}/{name}"), &doc, quote!(use super::*; #code));
        }
    }
}

/// Formats with prettyplease, so that the output does not depend on the installed rustfmt.
pub fn render(header: &str, doc: &str, code: TokenStream) -> String {
    let file = syn::parse2(code).unwrap_or_else(|error| panic!("{doc} is not Rust: {error}"));
    let mut text = format!("// {header}\n\n");
    doc.lines().for_each(|line| text += &format!("{}\n", format!("//! {line}").trim_end()));

    let code = prettyplease::unparse(&file);
    let mut lines = code.lines();
    let mut previous = "//!";
    while let Some(line) = lines.next() {
        let trimmed = line.trim_ascii_start();
        let next_item = || {
            let mut ahead = [line].into_iter().chain(lines.clone()).map(str::trim_ascii_start);
            ahead.find(|line| !line.starts_with("#[")).unwrap_or_default()
        };
        if needs_space(previous, trimmed, next_item) {
            text.push('\n');
        }
        previous = trimmed;
        if !trimmed.starts_with(COMMENT) {
            text += line;
            text.push('\n');
            continue;
        }
        let indent = &line[..line.len() - trimmed.len()];
        let mut statement = line.to_owned();
        while !statement.ends_with(");") {
            statement += lines.next().unwrap_or(");");
        }
        let words = statement.split('"').nth(1).unwrap_or_default();
        text.extend([indent, "// ", words, "\n"]);
        previous = "//";
    }
    text
}

/// prettyplease writes no blank lines. One goes before each documented or separate item.
fn needs_space<'a>(previous: &str, line: &str, next_item: impl FnOnce() -> &'a str) -> bool {
    if !matches!(previous.as_bytes(), [b'/', b'/', b'!', ..] | [.., b'}' | b']' | b';' | b',']) {
        return false;
    }
    let starts = |line: &str, starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    let list = |line: &str| {
        [starts(line, &["mod ", "pub mod "]), starts(line, &["use "]), starts(line, &["pub use "])]
    };
    let opens_item =
        starts(line, &["///", "#[", "impl", "unsafe impl", "fn ", "unsafe fn ", "unsafe extern"])
            || (previous.len() <= 2
                && (starts(line, &["pub ", "const ", "static "]) || is_macro(line)));
    if starts(previous, &["//!"]) {
        true
    } else if starts(line, &["#![", "}", ")", "]"]) || starts(previous, &["//", "#["]) {
        false
    } else if starts(previous, &["#!["]) || list(previous) != [false; 3] {
        previous.ends_with([']', ';']) && list(previous) != list(next_item())
    } else {
        opens_item
            && (previous.ends_with(['}', ';'])
                || (previous.ends_with(',') && starts(line, &["///"])))
    }
}

fn is_macro(line: &str) -> bool {
    line.split_once("!(").is_some_and(|(name, _)| is_identifier(name) && !line.starts_with(COMMENT))
}
