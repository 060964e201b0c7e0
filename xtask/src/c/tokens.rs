//! Splits C text into tokens. White space means nothing, so a re-indented registry reads the same.

use super::Parsed;

/// These limits bound the depth of everything that the parsers build.
const MAX_TOKENS: usize = 512;
const MAX_NESTING: usize = 32;

const SYMBOLS: [&str; 20] = [
    "<<", ">>", "==", "(", ")", "[", "]", "{", "}", "*", ",", ";", "#", "+", "-", "|", "&", "~",
    "^", "/",
];

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub struct Tokens<'a> {
    tokens: Vec<&'a str>,
    next: usize,
    nesting: usize,
}

impl<'a> Tokens<'a> {
    /// Runs `parser`, which must take all of `text`.
    pub fn parse<T>(text: &'a str, parser: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut tokens = Self { tokens: split(text)?, next: 0, nesting: 0 };
        let parsed = parser(&mut tokens)?;
        if tokens.rest().is_empty() { Ok(parsed) } else { Err(tokens.expected("the end")) }
    }

    pub fn rest(&self) -> &[&'a str] {
        &self.tokens[self.next..]
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.rest().first().copied()
    }

    pub fn advance(&mut self, count: usize) {
        self.next += count;
    }

    pub fn take(&mut self, token: &str) -> bool {
        self.take_if(|next| next == token).is_some()
    }

    pub fn take_if(&mut self, wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.peek().filter(|next| wanted(next)).inspect(|_| self.next += 1)
    }

    /// Takes each of the space-separated `tokens`.
    pub fn expect(&mut self, tokens: &str) -> Parsed<()> {
        match tokens.split(' ').find(|token| !self.take(token)) {
            Some(missing) => Err(self.expected(&format!("`{missing}`"))),
            None => Ok(()),
        }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        self.take_if(is_identifier).ok_or_else(|| self.expected("a name"))
    }

    pub fn nested<T>(&mut self, parser: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(format!("it nests deeper than the limit of {MAX_NESTING}"));
        }
        self.nesting += 1;
        let parsed = parser(self);
        self.nesting -= 1;
        parsed
    }

    pub fn expected(&self, what: &str) -> String {
        match self.peek() {
            Some(found) => format!("expected {what}, found `{found}`"),
            None => format!("expected {what}, found the end"),
        }
    }
}

fn split(mut text: &str) -> Parsed<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\\');
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").ok_or("a comment is not closed")?.1;
            continue;
        }
        if tokens.len() == MAX_TOKENS {
            return Err(format!("it is longer than the limit of {MAX_TOKENS} tokens"));
        }
        let length = if first.is_ascii_alphanumeric() || first == '_' {
            word_length(text.as_bytes())
        } else {
            let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
            symbol.ok_or_else(|| format!("`{first}` has no place here"))?.len()
        };
        let (token, rest) = text.split_at(length);
        tokens.push(token);
        text = rest;
    }
}

/// A name or a number. Only a decimal number goes on over a point or an exponent's sign.
fn word_length(text: &[u8]) -> usize {
    let decimal = text[0].is_ascii_digit() && !matches!(text.get(1), Some(b'x' | b'X'));
    let continues = |at: usize| match text[at] {
        b'.' => decimal,
        b'+' | b'-' => decimal && text[at - 1].eq_ignore_ascii_case(&b'e'),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}
