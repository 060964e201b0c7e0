//! What callers can rely on in one item, as lines. A line changes only if some caller could break.

use std::collections::HashSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Fields, FnArg, ImplItem, Item, Signature, TraitItem, Type, Visibility};

pub fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Macro(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Static(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Trait(it) => &it.attrs,
        Item::Type(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => &[],
    }
}

/// The arguments of each `#[name(...)]`.
fn arguments(attributes: &[Attribute], name: &str) -> impl Iterator<Item = String> {
    let named = attributes.iter().filter(move |attribute| attribute.path().is_ident(name));
    named.filter_map(|attribute| Some(text(&attribute.meta.require_list().ok()?.tokens)))
}

pub fn is_promised(attributes: &[Attribute]) -> bool {
    !arguments(attributes, "doc").any(|it| it == "hidden")
        && !arguments(attributes, "cfg").any(|it| it == "test" || it.contains("\"experimental\""))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// The name that an item defines, and whether it is `pub`.
pub fn name(item: &Item) -> Option<(String, bool)> {
    let (name, visibility) = match item {
        Item::Const(it) => (&it.ident, &it.vis),
        Item::Enum(it) => (&it.ident, &it.vis),
        Item::Fn(it) => (&it.sig.ident, &it.vis),
        Item::Mod(it) => (&it.ident, &it.vis),
        Item::Static(it) => (&it.ident, &it.vis),
        Item::Struct(it) => (&it.ident, &it.vis),
        Item::Trait(it) => (&it.ident, &it.vis),
        Item::Type(it) => (&it.ident, &it.vis),
        _ => return None,
    };
    Some((name.to_string(), is_public(visibility)))
}

/// The lines of an item, each to follow its path.
pub fn of(item: &Item) -> Vec<String> {
    // Where a caller can list every part, one more part breaks it too.
    let is_open = attributes(item).iter().any(|it| it.path().is_ident("non_exhaustive"));
    let whole = |keyword: &str, generics: &syn::Generics, parts: Option<Vec<String>>| {
        let parts = parts.filter(|_| !is_open).map(|parts| format!(" {{ {} }}", parts.join(", ")));
        format!(" {keyword}{}{}", text(generics), parts.unwrap_or_default())
    };
    let mut lines = match item {
        Item::Const(it) => vec![format!(" const {}", text(&it.ty))],
        Item::Static(it) => vec![format!(" static {}", text(&it.ty))],
        Item::Type(it) => vec![format!(" type{} = {}", text(&it.generics), text(&it.ty))],
        Item::Fn(it) => vec![format!(" {}", function(&it.sig))],
        Item::Struct(it) => {
            let fields = public_fields(&it.fields);
            let names = Vec::from_iter(fields.iter().map(|(name, _)| name.clone()));
            let head = whole(
                "struct",
                &it.generics,
                Some(names).filter(|all| all.len() == it.fields.len()),
            );
            fields
                .iter()
                .map(|(name, declared)| format!(".{name} {declared}"))
                .chain([head])
                .collect()
        }
        Item::Enum(it) => {
            let variants = it.variants.iter().filter(|variant| is_promised(&variant.attrs));
            let names = variants.clone().map(|variant| variant.ident.to_string()).collect();
            let lines = variants.map(|variant| {
                let fields =
                    variant.fields.iter().map(|syn::Field { ident, colon_token, ty, .. }| {
                        text(&quote!(#ident #colon_token #ty))
                    });
                format!("::{} variant({})", variant.ident, Vec::from_iter(fields).join(", "))
            });
            lines.chain([whole("enum", &it.generics, Some(names))]).collect()
        }
        Item::Trait(it) => {
            let members = it.items.iter().filter_map(trait_member);
            members.chain([trait_head(it)]).collect()
        }
        _ => Vec::new(),
    };
    for derived in arguments(attributes(item), "derive") {
        lines.extend(derived.split(',').map(|name| format!(" impl {}", name.trim())));
    }
    lines
}

fn public_fields(fields: &Fields) -> Vec<(String, String)> {
    let public =
        fields.iter().enumerate().filter(|(_, it)| is_public(&it.vis) && is_promised(&it.attrs));
    let name =
        |index: usize, field: &syn::Field| field.ident.as_ref().map_or(index.to_string(), text);
    public.map(|(index, field)| (name(index, field), text(&field.ty))).collect()
}

/// With all that an implementation must have, unless only this crate can write one.
fn trait_head(declared: &syn::ItemTrait) -> String {
    let syn::ItemTrait { unsafety, generics, colon_token, supertraits, items, .. } = declared;
    let bounds = &generics.where_clause;
    let head = text(&quote!(#unsafety trait #generics #colon_token #supertraits #bounds));
    let required = items.iter().filter_map(|member| match member {
        TraitItem::Const(it) if it.default.is_none() => Some(it.ident.to_string()),
        TraitItem::Fn(it) if it.default.is_none() => Some(it.sig.ident.to_string()),
        TraitItem::Type(it) => Some(it.ident.to_string()),
        _ => None,
    });
    match text(declared).contains("Sealed") {
        true => format!(" {head}"),
        false => format!(" {head} {{ {} }}", Vec::from_iter(required).join(", ")),
    }
}

fn trait_member(member: &TraitItem) -> Option<String> {
    let (attributes, name, declared) = match member {
        TraitItem::Const(it) => (&it.attrs, &it.ident, format!("const {}", text(&it.ty))),
        TraitItem::Fn(it) => (&it.attrs, &it.sig.ident, function(&it.sig)),
        TraitItem::Type(it) => (&it.attrs, &it.ident, "type".to_owned()),
        _ => return None,
    };
    is_promised(attributes).then(|| format!("::{name} {declared}"))
}

/// A macro's second argument may be the integer that its type stands for.
const INTEGERS: [&str; 6] = ["u32", "u64", "usize", "i32", "i64", "isize"];

/// What an `impl` or a macro adds to a public type. Each line starts with a name.
pub fn attached(item: &Item, public: &HashSet<String>, private: &HashSet<String>) -> Vec<String> {
    match item {
        Item::Impl(block) => {
            let Type::Path(path) = &*block.self_ty else { return Vec::new() };
            let name = path.path.segments.last().map(|last| last.ident.to_string());
            let Some(name) = name.filter(|name| public.contains(name)) else { return Vec::new() };
            let lines = match &block.trait_ {
                Some((implemented, _)) if !is_among_public(implemented, private) => Vec::new(),
                Some((implemented, _)) => {
                    let types = block.items.iter().filter_map(associated_type);
                    vec![format!(" impl {}{}", text(implemented), String::from_iter(types))]
                }
                None => block.items.iter().filter_map(impl_member).collect(),
            };
            let bounds = bounds(&block.generics);
            lines.iter().map(|line| format!("{name}{line}{bounds}")).collect()
        }
        Item::Macro(definition) if definition.ident.is_some() => {
            let name = text(&definition.ident);
            let heads = declarations(definition.mac.tokens.clone()).into_iter();
            let heads = heads.filter(|head| is_among_public(head, private));
            heads.map(|head| format!("{name}! {}", text(&head))).collect()
        }
        Item::Macro(call) => {
            let mut words = call.mac.tokens.clone().into_iter().map(|token| token.to_string());
            let subject = words.next().filter(|name| public.contains(name));
            let raw = words.nth(1).filter(|word| INTEGERS.contains(&&**word));
            let (called, raw) = (text(&call.mac.path), raw.map(|raw| format!(" of {raw}")));
            Vec::from_iter(
                subject.map(|name| format!("{name} has {called}!{}", raw.unwrap_or_default())),
            )
        }
        _ => Vec::new(),
    }
}

/// What an `impl` asks of its type's parameters, to end a line.
fn bounds(generics: &syn::Generics) -> String {
    let clause = &generics.where_clause;
    let is_bound = clause.is_some() || generics.type_params().any(|it| !it.bounds.is_empty());
    if is_bound { format!(" for{}", text(&quote!(#generics #clause))) } else { String::new() }
}

fn associated_type(member: &ImplItem) -> Option<String> {
    let ImplItem::Type(it) = member else { return None };
    Some(format!(", {} = {}", it.ident, text(&it.ty)))
}

fn impl_member(member: &ImplItem) -> Option<String> {
    let (attributes, visibility, name, declared) = match member {
        ImplItem::Const(it) => (&it.attrs, &it.vis, &it.ident, format!("const {}", text(&it.ty))),
        ImplItem::Fn(it) => (&it.attrs, &it.vis, &it.sig.ident, function(&it.sig)),
        _ => return None,
    };
    (is_public(visibility) && is_promised(attributes)).then(|| format!("::{name} {declared}"))
}

/// Whether it names no private trait or type.
fn is_among_public(code: impl ToTokens, private: &HashSet<String>) -> bool {
    let mut words = code.into_token_stream().into_iter().map(|token| token.to_string());
    !words.any(|word| word.starts_with(char::is_uppercase) && private.contains(&word))
}

/// The heads of the public items and trait impls that a macro's body declares, and the macros that it hands its
/// type to.
fn declarations(body: TokenStream) -> Vec<TokenStream> {
    let tokens = Vec::from_iter(body);
    let is = |token: &TokenTree, word: &str| {
        !matches!(token, TokenTree::Group(_)) && token.to_string() == word
    };
    let ends_head = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => is(token, ";"),
    };
    let mut heads = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let head = || tokens[index..].iter().take_while(|token| !ends_head(token));
        let is_public =
            is(token, "pub") && matches!(tokens.get(index + 1), Some(TokenTree::Ident(_)));
        if let TokenTree::Group(group) = token {
            heads.extend(declarations(group.stream()));
        } else if is_public || (is(token, "impl") && head().any(|token| is(token, "for"))) {
            let has_value = !head().any(|token| is(token, "fn"));
            heads
                .push(head().take_while(|token| !(has_value && is(token, "="))).cloned().collect());
        } else if let [TokenTree::Ident(_), bang, TokenTree::Group(given), ..] = &tokens[index..]
            && is(bang, "!")
            && !is(token, "stringify")
            && text(&given.stream()).starts_with("$type")
        {
            heads.push(tokens[index..][..2].iter().cloned().collect());
        }
    }
    heads
}

/// Without its name and those of its parameters, which callers do not write.
fn function(signature: &Signature) -> String {
    let Signature { constness, safety, generics, inputs, output, .. } = signature;
    let inputs = inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => text(receiver).trim_start_matches("mut ").to_owned(),
        FnArg::Typed(typed) => text(&typed.ty),
    });
    let bounds = &generics.where_clause;
    let (head, tail) =
        (text(&quote!(#constness #safety fn #generics)), text(&quote!(#output #bounds)));
    format!("{head}({}) {tail}", Vec::from_iter(inputs).join(", "))
        .trim_end_matches([' ', ','])
        .to_owned()
}

/// Tokens with about the spacing that people give them.
fn text(code: &impl ToTokens) -> String {
    const SPACING: [(&str, &str); 15] = [
        (" :: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" :", ":"),
        (" ;", ";"),
        (" (", "("),
        ("->(", "-> ("),
        ("& ", "&"),
        ("* ", "*"),
        ("$ ", "$"),
        (",)", ")"),
        (",>", ">"),
        (",(", ", ("),
    ];
    SPACING
        .iter()
        .fold(code.to_token_stream().to_string(), |text, (from, to)| text.replace(from, to))
}
