//! What `<type category="define">` can hold.

use super::declaration::declaration;
use super::expression::expression;
use super::tokens::{Tokens, is_identifier};
use super::{CType, Expression, Parsed};

#[derive(Clone, Debug, PartialEq)]
pub enum Define {
    Typedef { name: String, target: CType },
    Constant { name: String, value: Expression },
    Function { name: String, params: Vec<String>, body: Expression },
}

impl Define {
    pub fn parse(text: &str) -> Parsed<Self> {
        Tokens::parse(text, |tokens| match tokens.rest() {
            ["typedef", ..] => typedef(tokens),
            ["#", "if", ..] => by_pointer_width(tokens),
            ["#", ..] => definition(tokens),
            _ => Err(tokens.expected("`typedef` or `#define`")),
        })
    }
}

/// The model aligns each scalar to its size, which is all that the registry restates.
const SIZES: [(&str, &str); 10] = [
    ("int8_t", "1"),
    ("uint8_t", "1"),
    ("int16_t", "2"),
    ("uint16_t", "2"),
    ("int32_t", "4"),
    ("uint32_t", "4"),
    ("float", "4"),
    ("int64_t", "8"),
    ("uint64_t", "8"),
    ("double", "8"),
];

fn typedef(tokens: &mut Tokens) -> Parsed<Define> {
    tokens.expect("typedef")?;
    let declared = declaration(tokens, false)?;
    let name = declared.name.ok_or_else(|| tokens.expected("the name of the type"))?;
    if tokens.take("__attribute__") {
        tokens.expect("( ( aligned (")?;
        let own = SIZES.iter().find(|(scalar, _)| declared.c_type.is(scalar));
        if !own.is_some_and(|(_, size)| tokens.take(size)) {
            return Err(
                tokens.expected("the size of a C scalar, the only alignment that is supported")
            );
        }
        tokens.expect(") ) )")?;
    }
    // Some releases forget it.
    tokens.take(";");
    Ok(Define::Typedef { name, target: declared.c_type })
}

fn definition(tokens: &mut Tokens) -> Parsed<Define> {
    tokens.expect("# define")?;
    let name = tokens.name()?.to_owned();
    let Some(params) = macro_params(tokens.rest()) else {
        return Ok(Define::Constant { name, value: expression(tokens)? });
    };
    tokens.advance(2 * params.len() + 1);
    Ok(Define::Function { name, params, body: expression(tokens)? })
}

/// C tells parameters from a value by the space before the parenthesis, which an XML formatter may
/// change. Here they are a list of names that the body then uses.
fn macro_params(tokens: &[&str]) -> Option<Vec<String>> {
    let (head, body) = tokens.split_at(tokens.iter().position(|token| *token == ")")?);
    let param = |(index, pair): (usize, &[&str])| match *pair {
        [lead, name] if lead == if index == 0 { "(" } else { "," } => {
            (is_identifier(name) && body.contains(&name)).then(|| name.to_owned())
        }
        _ => None,
    };
    head.chunks(2).enumerate().map(param).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn by_pointer_width(tokens: &mut Tokens) -> Parsed<Define> {
    tokens.expect("# if INTPTR_MAX == INT32_MAX # define")?;
    let name = tokens.name()?;
    let narrow = expression(tokens)?;
    tokens.expect(&format!("# else # define {name}"))?;
    let wide = expression(tokens)?;
    tokens.expect("# endif")?;
    let value = Expression::ByPointerWidth(Box::new(narrow), Box::new(wide));
    Ok(Define::Constant { name: name.to_owned(), value })
}
