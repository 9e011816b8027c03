//! Splits PTX into words and punctuation.

use crate::error::ParseError;

/// A cursor over the tokens of a module. At the end the token is empty.
pub struct Lexer<'a> {
    token: &'a str,
    rest: &'a str,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self {
            token: "",
            rest: text,
            line: 1,
        };
        lexer.advance();
        lexer
    }

    pub fn peek(&self) -> &'a str {
        self.token
    }

    /// The line of the next token.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> &'a str {
        self.skip_blanks();
        let (token, rest) = self.rest.split_at(token_length(self.rest));
        self.rest = rest;
        std::mem::replace(&mut self.token, token)
    }

    /// Takes the next token if it is `token`.
    pub fn eat(&mut self, token: &str) -> bool {
        self.token == token && self.advance() == token
    }

    pub fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    /// Takes the next token if `parse` accepts it; `what` describes the tokens that it does.
    pub fn take<T>(
        &mut self,
        what: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T, ParseError> {
        let value = parse(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    pub fn name(&mut self) -> Result<&'a str, ParseError> {
        let starts_name = |c: char| c.is_ascii_alphabetic() || "_$%".contains(c);
        self.take("a name", |token| {
            token.starts_with(starts_name).then_some(token)
        })
    }

    pub fn count(&mut self) -> Result<u32, ParseError> {
        self.take("a count", |token| integer(token)?.try_into().ok())
    }

    pub fn expected(&self, what: &str) -> ParseError {
        self.error(match self.token {
            "" => format!("expected {what}, found the end of the module"),
            token => format!("expected {what}, found `{token}`"),
        })
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError {
            ptx_line: self.line,
            message: message.into(),
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest[2..]
                    .find("*/")
                    .map_or(self.rest.len(), |at| at + 4),
                [blank, ..] if blank.is_ascii_whitespace() => 1,
                _ => return,
            };
            let (blank, rest) = self.rest.split_at(length);
            self.line += blank.bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.rest = rest;
        }
    }
}

/// A word includes its modifiers (`ld.global.L1::evict_last.f32`), but not a label's colon.
fn token_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += match &text.as_bytes()[length..] {
            [b':', b':', ..] => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(byte) => 1,
            _ if length == 0 => return text.chars().next().map_or(0, char::len_utf8),
            _ => return length,
        };
    }
}

/// The value of a decimal, hexadecimal, binary or octal literal.
pub fn integer(token: &str) -> Option<u64> {
    let token = token.strip_suffix('U').unwrap_or(token);
    let (digits, radix) = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&token[2..], 16),
        [b'0', b'b' | b'B', ..] => (&token[2..], 2),
        [b'0', ..] => (token, 8),
        _ => (token, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}
