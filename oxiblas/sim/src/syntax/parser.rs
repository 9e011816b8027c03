//! Parses a module with one entry.

use super::lexer::{Lexer, integer};
use super::{Entry, Header, Operand, Scope, Statement, Symbol, Target, Type};
use crate::error::ParseError;

/// A card's limit for a thread's local memory, which also bounds the parameters here.
const MAX_DECLARED_BYTES: u64 = 512 << 10;

type Parsed<T> = Result<T, ParseError>;

pub fn parse(text: &str) -> Parsed<Entry<'_>> {
    let mut parser = Parser::new(text);
    parser.header()?;
    parser.body()?;
    match parser.tokens.peek() {
        "" => Ok(parser.entry),
        _ => Err(parser
            .tokens
            .expected("the end of the module after its one entry")),
    }
}

/// Parses up to the entry's body, so that `local_bytes` stays 0.
pub fn parse_header(text: &str) -> Parsed<Header> {
    let mut parser = Parser::new(text);
    parser.header().map(|()| parser.entry.header)
}

struct Parser<'a> {
    tokens: Lexer<'a>,
    entry: Entry<'a>,
    scope: usize,
}

/// `.align 8 .b8 name[32]`
struct Variable<'a> {
    name: &'a str,
    align: u64,
    bytes: u64,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        let entry = Entry {
            header: Header::default(),
            statements: Vec::new(),
            scopes: vec![Scope::default()],
        };
        Self {
            tokens: Lexer::new(text),
            entry,
            scope: 0,
        }
    }

    fn header(&mut self) -> Parsed<()> {
        self.tokens.expect(".version")?;
        self.tokens
            .take("a version", |token| token.parse::<f32>().ok())?;
        self.tokens.expect(".target")?;
        self.entry.header.target = self.tokens.take("a target such as `sm_80`", |token| {
            let sm = token
                .strip_prefix("sm_")?
                .trim_end_matches('a')
                .parse()
                .ok()?;
            Some(Target {
                sm,
                exclusive: token.ends_with('a'),
            })
        })?;
        self.tokens.expect(".address_size")?;
        self.tokens.expect("64")?;
        while self.tokens.eat(".extern") {
            self.tokens.expect(".shared")?;
            let name = self.variable()?.name;
            self.declare(name, Symbol::Array { address: 0 })?;
            self.tokens.expect(";")?;
        }
        self.signature()
    }

    fn signature(&mut self) -> Parsed<()> {
        self.tokens.eat(".visible");
        self.entry.header.entry_line = self.tokens.line();
        self.tokens.expect(".entry")?;
        self.entry.header.name = self.tokens.name()?.to_owned();
        self.tokens.expect("(")?;
        self.entry.header.param_offsets = self.list(")", |parser| {
            parser.tokens.expect(".param")?;
            let (name, offset) = parser.place_variable(|header| &mut header.param_bytes)?;
            parser.declare(name, Symbol::Param { offset })?;
            Ok(offset)
        })?;
        loop {
            if self.tokens.eat(".reqntid") {
                self.entry.header.required_block = Some(self.extents()?);
            } else if self.tokens.eat(".maxntid") {
                self.entry.header.max_block = Some(self.extents()?);
            } else if self.tokens.eat(".minnctapersm") || self.tokens.eat(".maxnreg") {
                self.tokens.count()?;
            } else if self.tokens.eat(".reqnctapercluster") {
                self.entry.header.cluster = Some(self.extents()?);
            } else if !self.tokens.eat(".explicitcluster") {
                return Ok(());
            }
        }
    }

    fn extents(&mut self) -> Parsed<[u32; 3]> {
        let mut extents = [self.tokens.count()?, 1, 1];
        for extent in &mut extents[1..] {
            if self.tokens.eat(",") {
                *extent = self.tokens.count()?;
            }
        }
        Ok(extents)
    }

    fn body(&mut self) -> Parsed<()> {
        self.tokens.expect("{")?;
        self.open_scope();
        while let Some(parent) = self.entry.scopes[self.scope].parent {
            if self.tokens.eat("{") {
                self.open_scope();
            } else if self.tokens.eat("}") {
                self.scope = parent;
            } else if self.tokens.eat(".reg") {
                self.registers()?;
            } else if self.tokens.eat(".local") {
                let (name, address) = self.place_variable(|header| &mut header.local_bytes)?;
                self.declare(name, Symbol::Array { address })?;
                self.tokens.expect(";")?;
            } else if self.tokens.eat(".pragma") {
                while !matches!(self.tokens.advance(), ";" | "") {}
            } else {
                self.statement()?;
            }
        }
        Ok(())
    }

    fn open_scope(&mut self) {
        self.entry.scopes.push(Scope {
            parent: Some(self.scope),
            ..Scope::default()
        });
        self.scope = self.entry.scopes.len() - 1;
    }

    fn declare(&mut self, name: &'a str, symbol: Symbol) -> Parsed<()> {
        match self.entry.scopes[self.scope].symbols.insert(name, symbol) {
            None => Ok(()),
            Some(_) => Err(self.tokens.error(format!("`{name}` is declared twice"))),
        }
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.tokens.take("a type", |token| match token {
            ".f16x2" => Some(Type::B32),
            _ => Type::named(token.strip_prefix('.')?),
        })
    }

    fn registers(&mut self) -> Parsed<()> {
        let (scope, ty) = (self.scope, self.ty()?);
        self.list(";", |parser| {
            let name = parser.tokens.name()?;
            if !parser.tokens.eat("<") {
                return parser.declare(name, Symbol::Register { scope, ty });
            }
            parser.entry.scopes[scope]
                .register_ranges
                .insert(name, (ty, parser.tokens.count()?));
            parser.tokens.expect(">")
        })?;
        Ok(())
    }

    fn variable(&mut self) -> Parsed<Variable<'a>> {
        let align = if self.tokens.eat(".align") {
            self.tokens.count()?
        } else {
            1
        };
        let element = self.ty()?.bytes();
        let name = self.tokens.name()?;
        let mut length = 1;
        if self.tokens.eat("[") && !self.tokens.eat("]") {
            length = self.tokens.count()?;
            self.tokens.expect("]")?;
        }
        let bytes = u64::from(element) * u64::from(length);
        Ok(Variable {
            name,
            align: align.max(element).into(),
            bytes,
        })
    }

    /// Parses a variable and gives it the next offset in the area whose size `area` selects.
    fn place_variable(&mut self, area: fn(&mut Header) -> &mut u32) -> Parsed<(&'a str, u32)> {
        let Variable { name, align, bytes } = self.variable()?;
        let size = area(&mut self.entry.header);
        let offset = u64::from(*size).next_multiple_of(align);
        if offset + bytes > MAX_DECLARED_BYTES {
            return Err(self
                .tokens
                .error(format!("`{name}` ends beyond the limit of 512 KiB")));
        }
        *size = (offset + bytes) as u32;
        Ok((name, offset as u32))
    }

    fn statement(&mut self) -> Parsed<()> {
        let line = self.tokens.line();
        let guard = if self.tokens.eat("@") {
            Some(self.scalar()?)
        } else {
            None
        };
        let opcode = self
            .tokens
            .name()
            .map_err(|_| self.tokens.expected("an instruction"))?;
        if guard.is_none() && self.tokens.peek() == ":" {
            self.declare(
                opcode,
                Symbol::Label {
                    statement: self.entry.statements.len(),
                },
            )?;
            return self.tokens.expect(":");
        }
        let operands = self.list(";", Self::operand)?;
        self.entry.statements.push(Statement {
            line,
            scope: self.scope,
            guard,
            opcode,
            operands,
        });
        Ok(())
    }

    /// Items with commas between them, up to and including `close`.
    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.tokens.eat(close) {
            if !items.is_empty() && !self.tokens.eat(",") {
                return Err(self.tokens.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        if self.tokens.eat("{") {
            return self.list("}", Self::scalar).map(Operand::Vector);
        }
        if self.tokens.eat("[") {
            let base = self.tokens.name().ok();
            if let Some(map) = base
                && self.tokens.eat(",")
            {
                self.tokens.expect("{")?;
                let coordinates = self.list("}", Self::scalar)?;
                self.tokens.expect("]")?;
                return Ok(Operand::Tile { map, coordinates });
            }
            let offset = if base.is_none() || self.tokens.eat("+") {
                self.integer()?
            } else {
                0
            };
            self.tokens.expect("]")?;
            return Ok(Operand::Address { base, offset });
        }
        let first = self.scalar()?;
        if self.tokens.eat("|") {
            return Ok(Operand::Pair(Box::new([first, self.scalar()?])));
        }
        Ok(first)
    }

    fn integer(&mut self) -> Parsed<u64> {
        match self.literal()? {
            Operand::Integer(value) => Ok(value),
            _ => Err(self.tokens.error("an offset must be an integer")),
        }
    }

    fn scalar(&mut self) -> Parsed<Operand<'a>> {
        if self.tokens.eat("_") {
            Ok(Operand::Sink)
        } else if self.tokens.eat("!") {
            self.tokens.name().map(Operand::Negated)
        } else if self
            .tokens
            .peek()
            .starts_with(|c: char| c == '-' || c.is_ascii_digit())
        {
            self.literal()
        } else {
            self.tokens.name().map(Operand::Name)
        }
    }

    fn literal(&mut self) -> Parsed<Operand<'a>> {
        let negative = self.tokens.eat("-");
        self.tokens.take("a number", |token| {
            let double = |bits: u64| Operand::Double(bits ^ u64::from(negative) << 63);
            Some(match token.split_at_checked(2) {
                Some(("0f" | "0F", digits)) if digits.len() == 8 => Operand::Single(
                    u32::from_str_radix(digits, 16).ok()? ^ u32::from(negative) << 31,
                ),
                Some(("0d" | "0D", digits)) if digits.len() == 16 => {
                    double(u64::from_str_radix(digits, 16).ok()?)
                }
                _ if token.contains('.') => double(token.parse::<f64>().ok()?.to_bits()),
                _ if negative => Operand::Integer(integer(token)?.wrapping_neg()),
                _ => Operand::Integer(integer(token)?),
            })
        })
    }
}
