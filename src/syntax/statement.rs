//! What one logical line is, before it is nested into units and constructs.

use super::cursor::Cursor;
use super::lexer::TokenKind;
use super::{declaration, executable, grammar, header};
use crate::ir::{
    Attributes, Binding, DerivedType, Expr, Generic, IfKind, LoopControl, Name, StmtKind, Type, Unit, Use, Variable,
};
use crate::source::Span;

pub enum Statement {
    Header(Box<Unit>),
    Contains,
    /// END, with what it ends: `do`, `subroutine`, or nothing.
    End(&'static str),
    Specification(Specification),
    Simple(StmtKind),
    /// With its construct name.
    Open(Option<Name>, Opening),
    /// ELSE, ELSE IF or ELSEWHERE.
    Else(Option<Expr>),
    Case(Vec<Expr>),
    /// A branch of SELECT TYPE or SELECT RANK, with the type that it gives the selector.
    Guard(Option<Type>),
    /// Its name, then its dummies.
    Entry(Vec<Name>),
}

pub enum Opening {
    If(IfKind, Expr),
    /// With the label of its last statement, for a labelled DO.
    Do(LoopControl, Option<u32>),
    Select(Expr),
    SelectType(Association),
    Block,
    Critical,
    Associate(Vec<Association>),
}

#[derive(Clone)]
pub struct Association {
    /// As spelt. Absent where SELECT TYPE is given an expression and no name for it.
    pub name: Option<Name>,
    pub span: Span,
    pub selector: Expr,
}

pub enum Specification {
    /// A type declaration: these names are the unit's own.
    Declare(Vec<Variable>),
    /// Declares `variables`, and gives attributes to names that may belong to a host or a module.
    Storage {
        variables: Vec<Variable>,
        mentioned: Vec<(Span, Name, Attributes)>,
        sharing: Box<grammar::Sharing>,
    },
    Use(Use),
    ImplicitNone,
    Implicit(Vec<(u8, u8, Type)>),
    /// PUBLIC or PRIVATE; with no names, the default.
    Access {
        is_public: bool,
        names: Vec<Name>,
    },
    /// Another specification whose names are also given an access.
    WithAccess {
        is_public: bool,
        inner: Box<Specification>,
    },
    SaveAll,
    Type(Box<DerivedType>),
    Interface(Option<Name>),
    /// `procedure` or `module procedure` in an interface block.
    Specifics(Vec<Name>),
    Bindings(Vec<Binding>),
    Generic(Generic),
    Final(Vec<(Name, Span)>),
    Enumeration,
    Enumerators(Vec<Variable>),
    /// IMPORT, FORMAT, SEQUENCE and the like.
    Inert,
}

/// Where the parser is, for the statements that read the same in different places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Outside any unit, or after CONTAINS.
    BetweenUnits,
    Interface,
    Bindings,
    Body,
}

const END_WORDS: [&str; 20] = [
    "do",
    "if",
    "subroutine",
    "function",
    "type",
    "select",
    "module",
    "interface",
    "program",
    "associate",
    "blockdata",
    "block",
    "where",
    "forall",
    "submodule",
    "procedure",
    "enum",
    "critical",
    "team",
    "",
];

pub fn classify(mut cursor: Cursor, place: Place) -> Option<Statement> {
    if let Some(assignment) = executable::assignment(cursor) {
        return Some(Statement::Simple(assignment));
    }
    let name = construct_name(&mut cursor);
    let word = cursor.word();
    if word.starts_with("end")
        && let Some(ended) = end(cursor)
    {
        return Some(Statement::End(ended));
    }
    if let Some(statement) = executable::statement(cursor, name) {
        return Some(statement);
    }
    if let Some(unit) = header::header(cursor, place) {
        return Some(Statement::Header(Box::new(unit)));
    }
    if word == "pointer" && cursor.is_ahead(1, b'(') {
        return grammar::cray_pointers(cursor);
    }
    if let Some(specification) = declaration::specification(cursor, place) {
        return Some(Statement::Specification(specification));
    }
    match word {
        "contains" => Some(Statement::Contains),
        "entry" => Some(Statement::Entry(cursor.skipping(1).remaining_names())),
        "common" | "equivalence" | "namelist" => grammar::storage(cursor),
        "implicit" => grammar::implicit(cursor),
        _ => None,
    }
}

pub fn construct_name(cursor: &mut Cursor) -> Option<Name> {
    if !cursor.is_ahead(1, b':') || cursor.is_ahead(2, b':') {
        return None;
    }
    let name = cursor.name()?;
    cursor.advance();
    Some(name)
}

fn end(mut cursor: Cursor) -> Option<&'static str> {
    let joined = &cursor.name()?.as_str()["end".len()..];
    let word = if joined.is_empty() { cursor.name().map_or("", Name::as_str) } else { joined };
    let ended = END_WORDS.into_iter().find(|known| *known == word)?;
    if ended.is_empty() && cursor.peek() != TokenKind::End {
        return None;
    }
    Some(ended)
}
