//! C types and declarations: parsed from text, and printed back.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Parsed;
use super::tokens::{Tokens, is_identifier};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum CType {
    /// `cl_uint`, `unsigned char` or `struct _cl_mem`.
    Named(String),
    /// `constant` is about what is pointed to. Any other `const` does not touch the ABI.
    Pointer {
        to: Box<CType>,
        constant: bool,
    },
    /// The length is a number or the name of a constant.
    Array {
        of: Box<CType>,
        length: Option<String>,
    },
    FunctionPointer {
        returns: Box<CType>,
        params: Vec<Declaration>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub name: Option<String>,
    pub c_type: CType,
    /// The length of a parameter that is written as an array, and so is a pointer.
    pub extent: Option<String>,
}

impl CType {
    pub fn named(name: &str) -> Self {
        Self::Named(name.to_owned())
    }

    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name() == Some(name)
    }

    pub fn pointee(&self) -> Option<&CType> {
        if let Self::Pointer { to, .. } = self { Some(to) } else { None }
    }

    /// Every type name that this type is built from.
    pub fn mentions(&self) -> Vec<&str> {
        match self {
            Self::Named(name) => vec![name],
            Self::Pointer { to: inner, .. } | Self::Array { of: inner, .. } => inner.mentions(),
            Self::FunctionPointer { returns, params } => {
                let types = params.iter().map(|param| &param.c_type).chain([&**returns]);
                types.flat_map(Self::mentions).collect()
            }
        }
    }

    fn spell(&self, constant: bool, name: Option<&str>) -> String {
        let spaced = name.map(|name| format!(" {name}")).unwrap_or_default();
        match self {
            Self::Named(base) if constant => format!("const {base}{spaced}"),
            Self::Named(base) => format!("{base}{spaced}"),
            Self::Pointer { to, constant: constant_target } => {
                let qualifier = if constant { " const" } else { "" };
                format!("{}*{qualifier}{spaced}", to.spell(*constant_target, None))
            }
            Self::Array { of, length } => {
                format!("{}[{}]", of.spell(constant, name), length.as_deref().unwrap_or_default())
            }
            Self::FunctionPointer { returns, params } => {
                let params: Vec<String> = params.iter().map(Declaration::to_string).collect();
                let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
                format!("{returns} (*{})({params})", name.unwrap_or_default())
            }
        }
    }
}

impl Declaration {
    pub fn parse(text: &str) -> Parsed<Self> {
        Tokens::parse(text, |tokens| declaration(tokens, false))
    }

    /// As in C, a parameter written as an array is a pointer.
    pub fn parse_parameter(text: &str) -> Parsed<Self> {
        Tokens::parse(text, |tokens| declaration(tokens, true))
    }

    /// Those of a function pointer.
    pub fn params(&self) -> Vec<&Self> {
        match &self.c_type {
            CType::FunctionPointer { params, .. } => params.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// A struct's member as C text. Several declarations make an anonymous union.
    pub fn member(parts: &[Self]) -> String {
        match parts {
            [only] => only.to_string(),
            _ => format!(
                "union {{ {}}}",
                String::from_iter(parts.iter().map(|it| format!("{it}; ")))
            ),
        }
    }

    /// The `void` of `f(void)`.
    pub fn is_void(&self) -> bool {
        self.name.is_none() && self.c_type.is("void")
    }
}

/// The members of `union { ... }`, which old releases mark as an extension of GCC.
pub fn parse_union(text: &str) -> Parsed<Vec<Declaration>> {
    Tokens::parse(text, |tokens| {
        if tokens.peek() == Some("#") {
            tokens.expect("# ifdef __GNUC__ __extension__ # endif")?;
        }
        tokens.expect("union {")?;
        let mut members = Vec::new();
        while members.is_empty() || !tokens.take("}") {
            members.push(declaration(tokens, false)?);
            tokens.expect(";")?;
        }
        tokens.take(";");
        Ok(members)
    })
}

pub(super) fn declaration(tokens: &mut Tokens, parameter: bool) -> Parsed<Declaration> {
    let mut constant = tokens.take("const");
    let mut c_type = CType::Named(base(tokens)?);
    constant |= tokens.take("const");
    while tokens.take("*") {
        c_type = CType::Pointer { to: Box::new(c_type), constant };
        constant = tokens.take("const");
    }
    if tokens.take("(") {
        return tokens.nested(|tokens| function_pointer(tokens, c_type));
    }
    let name = declared_name(tokens);
    let mut extent = None;
    if tokens.take("[") {
        let length = tokens.take_if(|token| token.starts_with(char::is_alphanumeric));
        let (of, length) = (Box::new(c_type), length.map(str::to_owned));
        tokens.expect("]")?;
        (c_type, extent) = match parameter {
            true => (CType::Pointer { to: of, constant }, length),
            false => (CType::Array { of, length }, None),
        };
    }
    Ok(Declaration { name, c_type, extent })
}

fn base(tokens: &mut Tokens) -> Parsed<String> {
    let first = tokens.take_if(is_name).ok_or_else(|| tokens.expected("a type"))?;
    Ok(match first {
        "struct" => format!("struct {}", tokens.name()?),
        "signed" | "unsigned" => {
            let width = tokens.take_if(|word| matches!(word, "char" | "short" | "int" | "long"));
            format!("{first} {}", width.unwrap_or("int"))
        }
        _ => first.to_owned(),
    })
}

fn declared_name(tokens: &mut Tokens) -> Option<String> {
    tokens.take_if(is_name).map(str::to_owned)
}

fn is_name(word: &str) -> bool {
    is_identifier(word) && !matches!(word, "const" | "__attribute__")
}

/// What follows the first parenthesis of `void (CL_CALLBACK* name)(int, int)`.
fn function_pointer(tokens: &mut Tokens, returns: CType) -> Parsed<Declaration> {
    let _calling_convention = tokens.take_if(|word| matches!(word, "CL_CALLBACK" | "CL_API_CALL"));
    tokens.expect("*")?;
    let name = declared_name(tokens);
    tokens.expect(") (")?;
    let mut params = Vec::new();
    while !tokens.take(")") {
        if !params.is_empty() {
            tokens.expect(",")?;
        }
        params.push(declaration(tokens, true)?);
    }
    params.retain(|param| !param.is_void());
    let c_type = CType::FunctionPointer { returns: Box::new(returns), params };
    Ok(Declaration { name, c_type, extent: None })
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(false, None))
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref();
        match (&self.c_type, &self.extent) {
            (CType::Pointer { to, constant }, Some(extent)) => {
                write!(f, "{}[{extent}]", to.spell(*constant, name))
            }
            (c_type, _) => f.write_str(&c_type.spell(false, name)),
        }
    }
}

impl FromStr for CType {
    type Err = String;

    fn from_str(text: &str) -> Parsed<Self> {
        match Declaration::parse(text)? {
            Declaration { name: None, c_type, .. } => Ok(c_type),
            Declaration { name: Some(name), .. } => Err(format!("`{name}` follows a whole type")),
        }
    }
}

impl TryFrom<String> for CType {
    type Error = String;

    fn try_from(text: String) -> Parsed<Self> {
        text.parse()
    }
}

impl From<CType> for String {
    fn from(c_type: CType) -> Self {
        c_type.to_string()
    }
}
