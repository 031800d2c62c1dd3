//! The statements that tree-sitter-fortran parses: the only place that knows tree-sitter.
//!
//! The bulk of real code is a keyword and some expressions, which the expression parser reads many
//! times faster. Every other form comes here. `grammar-queries/statements.scm` finds its parts.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use tree_sitter::{Language, Parser, Query, QueryCursor, StreamingIterator};

use super::cursor::Cursor;
use super::declaration;
use super::statement::{Specification, Statement};
use crate::ir::{Attributes, BaseType, Concurrent, Counter, ExprKind, GoTo, Name, StmtKind, Variable};

const OPENING: &[u8] = b"subroutine s\n";
/// tree-sitter's error recovery is slow on long text, and no real statement of these kinds nears this.
const LONGEST_STATEMENT: usize = 1 << 18;
const REMEMBERED_STATEMENTS: usize = 1 << 14;

/// A capture's name and the offset in the statement at which it starts.
type Captures = Rc<[(&'static str, usize)]>;

static QUERY: LazyLock<Query> = LazyLock::new(|| {
    let language = Language::from(tree_sitter_fortran::LANGUAGE);
    Query::new(&language, include_str!("../../grammar-queries/statements.scm")).expect("the query is valid")
});

struct Grammar {
    parser: Parser,
    /// An include file's COMMON statements come again in every unit that includes it.
    seen: FxHashMap<Vec<u8>, Option<Captures>>,
}

thread_local! {
    static GRAMMAR: RefCell<Grammar> = {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_fortran::LANGUAGE.into()).expect("the grammar fits the library");
        RefCell::new(Grammar { parser, seen: FxHashMap::default() })
    };
}

impl Grammar {
    fn captures(&mut self, unit: Vec<u8>) -> Option<Captures> {
        if let Some(known) = self.seen.get(&unit) {
            return known.clone();
        }
        let tree = self.parser.parse(&unit, None).filter(|tree| !tree.root_node().has_error());
        let captures = tree.map(|tree| {
            let query: &'static Query = &QUERY;
            let mut found = Vec::new();
            QueryCursor::new().captures(query, tree.root_node(), unit.as_slice()).for_each(|(matched, index)| {
                let capture = matched.captures()[*index];
                found.push((query.capture_names()[capture.index as usize], capture.node.start_byte() - OPENING.len()));
            });
            found.into()
        });
        if self.seen.len() == REMEMBERED_STATEMENTS {
            self.seen.clear();
        }
        self.seen.insert(unit, captures.clone());
        captures
    }
}

/// Parses the line from the cursor up to `end`, followed by `closing`, and gives a cursor at each capture.
fn parts<'a>(cursor: Cursor<'a>, end: usize, closing: &str) -> Option<Vec<(&'static str, Cursor<'a>)>> {
    let start = cursor.token(0).start as usize;
    let text = cursor.line.text.get(start..end).filter(|text| text.len() <= LONGEST_STATEMENT)?;
    let unit = [OPENING, text, closing.as_bytes(), b"\nend\n"].concat();
    let captures = GRAMMAR.with_borrow_mut(|grammar| grammar.captures(unit))?;
    let placed = captures.iter().map(|&(role, offset)| {
        let mut part = cursor;
        part.seek(start + offset);
        (role, part)
    });
    Some(placed.collect())
}

fn whole_line(cursor: Cursor<'_>) -> Option<Vec<(&'static str, Cursor<'_>)>> {
    parts(cursor, cursor.line.text.len(), "")
}

/// Which names a statement ties together. [`Unit`](crate::ir::Unit) describes the fields.
#[derive(Default)]
pub struct Sharing {
    pub namelist_members: Vec<(Name, Name)>,
    pub equivalences: Vec<Vec<Name>>,
    pub cray_pointers: Vec<(Name, Name)>,
}

/// `pointer (address, pointee), ...`
pub fn cray_pointers(cursor: Cursor) -> Option<Statement> {
    let (mut cursor, mut variables, mut sharing) = (cursor.skipping(1), Vec::new(), Box::<Sharing>::default());
    while variables.is_empty() || cursor.eat(b',') {
        cursor.expect(b'(')?;
        let mut address = declaration::declarator(&mut cursor)?;
        address.ty.base = BaseType::Integer;
        cursor.expect(b',')?;
        let pointee = Variable { attributes: Attributes::OVERLAID, ..declaration::declarator(&mut cursor)? };
        cursor.expect(b')')?;
        sharing.cray_pointers.push((address.name, pointee.name));
        variables.extend([address, pointee]);
    }
    Some(Statement::Specification(Specification::Storage { variables, mentioned: Vec::new(), sharing }))
}

/// COMMON, EQUIVALENCE and NAMELIST.
pub fn storage(cursor: Cursor) -> Option<Statement> {
    let mut block = Name::new("");
    let mut variables = Vec::new();
    let mut mentioned = Vec::new();
    let mut sharing = Box::<Sharing>::default();
    for (role, mut part) in whole_line(cursor)? {
        match role {
            "common.block" => block = part.name()?,
            "common.member" => variables.push(Variable { common: Some(block), ..declaration::declarator(&mut part)? }),
            "namelist.group" => {
                variables.push(Variable { attributes: Attributes::NAMELIST, ..declaration::declarator(&mut part)? })
            }
            "namelist.member" => {
                let &mut (_, member, _) =
                    mentioned.push_mut((part.span(), part.variable_name()?, Attributes::NAMELIST));
                sharing.namelist_members.push((variables.last()?.name, member));
            }
            "equivalence" => sharing.equivalences.push(Vec::new()),
            "overlaid" => {
                let &mut (_, member, _) =
                    mentioned.push_mut((part.span(), part.variable_name()?, Attributes::OVERLAID));
                sharing.equivalences.last_mut()?.push(member);
            }
            _ => {}
        }
    }
    Some(Statement::Specification(Specification::Storage { variables, mentioned, sharing }))
}

pub fn implicit(cursor: Cursor) -> Option<Statement> {
    let mut current = None;
    let mut ranges = Vec::new();
    for (role, mut part) in whole_line(cursor)? {
        if role == "implicit.type" {
            current = declaration::implicit_type(&mut part);
        } else if role == "implicit.letters" {
            let first = *part.name()?.as_str().as_bytes().first()?;
            let last = if part.eat_operator(crate::ir::Operator::Subtract) {
                *part.name()?.as_str().as_bytes().first()?
            } else {
                first
            };
            ranges.push((first, last, current.clone()?));
        }
    }
    Some(Statement::Specification(Specification::Implicit(ranges)))
}

/// The header of a DO CONCURRENT (the whole line) or of a FORALL (which ends at `end`).
pub fn concurrent(cursor: Cursor, end: usize) -> Option<Concurrent> {
    let is_forall = cursor.word() == "forall";
    let mut header = Concurrent { is_forall, ..Concurrent::default() };
    for (role, mut part) in parts(cursor, end, if is_forall { "\nend forall" } else { "\nend do" })? {
        match role {
            "counter" => {
                let index_span = part.span();
                let index = part.variable_name()?;
                part.expect(b'=')?;
                let ExprKind::Range(range) = part.argument()?.kind else { return None };
                let range = Arc::unwrap_or_clone(range);
                header.counters.push(Counter {
                    index,
                    index_span,
                    lower: range.lower?,
                    upper: range.upper?,
                    step: range.stride,
                });
            }
            "mask" => header.mask = part.expression(),
            "locality" if matches!(part.word(), "local" | "local_init" | "reduce") => {
                part.advance();
                while !part.is_at(b')') && !part.is_at_end() {
                    part.advance();
                    if part.is_ahead(1, b',') || part.is_ahead(1, b')') {
                        header.locals.extend(part.variable_name());
                    }
                }
            }
            _ => {}
        }
    }
    Some(header)
}

/// A computed or assigned GO TO, or an arithmetic IF.
pub fn jump(cursor: Cursor) -> Option<StmtKind> {
    let mut jump = GoTo { labels: Vec::new(), selector: None };
    for (role, mut part) in whole_line(cursor)? {
        match role {
            "label" => jump.labels.push(part.label()?),
            "selector" => jump.selector = part.expression(),
            _ => {}
        }
    }
    (!jump.labels.is_empty()).then(|| StmtKind::GoTo(Box::new(jump)))
}

/// Whether the grammar accepts a statement whose effects do not matter here, such as SYNC ALL.
pub fn accepts(cursor: Cursor) -> bool {
    whole_line(cursor).is_some()
}
