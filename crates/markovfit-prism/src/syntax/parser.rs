//! Tokens, and the steps that all parts of the grammar take through them.

use logos::Logos;

use super::Name;
use crate::{Error, Result, Source};

/// The deepest that expressions may nest, with formulas written out. It keeps every recursion over
/// them within a thread's stack.
pub(crate) const MOST_NESTING: usize = 400;

const KEYWORDS: [&str; 17] = [
    "bool",
    "const",
    "double",
    "endinit",
    "endmodule",
    "endrewards",
    "endsystem",
    "false",
    "formula",
    "global",
    "init",
    "int",
    "label",
    "module",
    "rewards",
    "system",
    "true",
];

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s]+")]
#[logos(skip(r"//[^\n\r]*", allow_greedy = true))]
pub(super) enum Kind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"[0-9]+")]
    Integer,
    #[regex(r"[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+")]
    Real,
    #[regex(r#""[^"\n\r]*""#)]
    Quoted,
    #[regex(r"<=>|=>|->|<=|>=|!=|\.\.|\|\|\|?|[-+*/^<>=!&|?:;,'(){}\[\]]")]
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
}

pub(crate) struct Parser<'s> {
    source: &'s Source,
    tokens: Vec<Token<'s>>,
    next: usize,
    nesting: usize,
    /// Whether labels and operators such as `P` may stand in expressions.
    pub(super) in_property: bool,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s Source) -> Result<Self> {
        let (text, mut tokens) = (source.text(), Vec::new());
        let mut end = 0;
        for (kind, span) in Kind::lexer(text).spanned() {
            let Ok(kind) = kind else {
                let cause = match text[span.start..].chars().next().unwrap_or(' ') {
                    '"' => "this quotation mark is not closed on its line".to_owned(),
                    character => format!("{character:?} has no meaning in the PRISM language"),
                };
                return Err(source.fault(span.start, cause));
            };
            end = span.end;
            tokens.push(Token { kind, text: &text[span] });
        }
        tokens.push(Token { kind: Kind::End, text: &text[end..end] });
        Ok(Self { source, tokens, next: 0, nesting: 0, in_property: false })
    }

    /// The token `ahead` places after the next.
    pub(super) fn peek_at(&self, ahead: usize) -> Token<'s> {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn peek(&self) -> &'s str {
        self.peek_at(0).text
    }

    pub(super) fn sees(&self, kind: Kind) -> bool {
        self.peek_at(0).kind == kind
    }

    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.source.text().as_ptr().addr()
    }

    /// The offset of the next token.
    pub(super) fn at(&self) -> usize {
        self.offset(self.peek())
    }

    /// The text from `start` to the end of the last token taken.
    pub(super) fn text_since(&self, start: usize) -> &'s str {
        let last = self.tokens[self.next - 1].text;
        &self.source.text()[start..self.offset(last) + last.len()]
    }

    pub(super) fn advance(&mut self) -> &'s str {
        let text = self.peek();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        text
    }

    /// Takes the next token if it is `text`.
    pub(super) fn take(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.next += usize::from(found);
        found
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.unexpected(&format!("\"{text}\""))) }
    }

    pub(super) fn fault(&self, at: usize, cause: impl AsRef<str>) -> Error {
        self.source.fault(at, cause)
    }

    pub(super) fn unexpected(&self, expected: &str) -> Error {
        let found = match self.peek() {
            "" => "the text ends".to_owned(),
            text => {
                format!("found {:?}", String::from_iter(text.trim_matches('"').chars().take(40)))
            }
        };
        self.fault(self.at(), format!("expected {expected}, but {found}"))
    }

    pub(super) fn sees_name(&self) -> bool {
        self.sees(Kind::Word) && !KEYWORDS.contains(&self.peek())
    }

    pub(super) fn name(&mut self) -> Result<Name<'s>> {
        if !self.sees_name() {
            return Err(self.unexpected("a name"));
        }
        Ok(Name { at: self.at(), text: self.advance() })
    }

    /// A name in quotation marks, without them.
    pub(super) fn quoted(&mut self) -> Result<Name<'s>> {
        if !self.sees(Kind::Quoted) {
            return Err(self.unexpected("a name in quotation marks"));
        }
        Ok(Name { at: self.at(), text: self.advance().trim_matches('"') })
    }

    /// One or more items with `separator` between them.
    pub(super) fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// What `inner` parses, and then `closing`.
    pub(super) fn until<T>(
        &mut self,
        closing: &str,
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let value = inner(self)?;
        self.expect(closing).map(|()| value)
    }

    pub(super) fn too_deep(&self) -> Error {
        self.fault(self.at(), format!("this is nested more than {MOST_NESTING} deep"))
    }

    /// Runs a step of the grammar that can come back to itself.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MOST_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }
}
