//! Input and output, allocation, and statements that hold another.

use crate::ir::{Allocate, Branch, Expr, ExprKind, If, IfKind, Io, Name, Stmt, StmtKind};
use crate::syntax::cursor::Cursor;

/// The statement at `cursor`, which follows an IF, a WHERE or a FORALL on the same line, as a body.
pub fn trailing(kind: StmtKind, cursor: Cursor) -> Vec<Stmt> {
    vec![Stmt { kind, span: cursor.span().to(cursor.line.span), label: None }]
}

/// `cursor` is at `action`.
pub fn guarded(kind: IfKind, condition: Expr, action: StmtKind, cursor: Cursor) -> StmtKind {
    let branch = Branch { condition: Some(condition), span: cursor.line.span, body: trailing(action, cursor) };
    StmtKind::If(Box::new(If { kind, name: None, branches: vec![branch] }))
}

/// ALLOCATE, DEALLOCATE or NULLIFY.
pub fn allocation(keyword: Name, mut objects: Vec<Expr>) -> StmtKind {
    let specifiers = objects.extract_if(.., |item| item.keyword().is_some());
    let source = specifiers.fold(None, |source, specifier| match specifier.kind {
        ExprKind::Keyword(name, value) if name == "source" => Some(*value),
        _ => source,
    });
    match keyword.as_str() {
        "allocate" => StmtKind::Allocate(Box::new(Allocate { objects, source })),
        "deallocate" => StmtKind::Deallocate(objects),
        _ => StmtKind::Nullify(objects),
    }
}

/// Whether a word starts a statement that transfers data or manages files.
pub fn is_input_output(word: &str) -> bool {
    matches!(
        word,
        "print"
            | "write"
            | "read"
            | "open"
            | "close"
            | "inquire"
            | "rewind"
            | "backspace"
            | "endfile"
            | "flush"
            | "wait"
    )
}

pub enum Control {
    /// In parentheses.
    List(Vec<Expr>),
    /// The format of `print *, a`, or the unit of `rewind 5`.
    One(Expr),
}

pub fn input_output(keyword: Name, control: Control, items: Vec<Expr>) -> StmtKind {
    let mut io = Io::new(keyword);
    let is_output = keyword == "write" || keyword == "print";
    match control {
        Control::List(specifiers) => {
            if is_output {
                let specifier = |name: &str, position: usize| {
                    let named = specifiers.iter().find(|item| item.keyword().is_some_and(|keyword| keyword == name));
                    named
                        .or(specifiers.get(position).filter(|item| item.keyword().is_none()))
                        .map(Expr::without_keyword)
                };
                io.unit = specifier("unit", 0).filter(|unit| unit.kind != ExprKind::Star).cloned();
                io.is_list_directed = specifier("fmt", 1).is_some_and(|format| format.kind == ExprKind::Star);
            }
            specifiers.into_iter().for_each(|specifier| add_specifier(&mut io, specifier));
        }
        Control::One(format) if format.kind == ExprKind::Star => io.is_list_directed = is_output,
        Control::One(format) => io.reads.push(format),
    }
    if keyword == "read" { &mut io.writes } else { &mut io.reads }.extend(items);
    io.reads.shrink_to_fit();
    StmtKind::Io(Box::new(io))
}

/// Files one item of a control list under what the statement does to it.
fn add_specifier(io: &mut Io, specifier: Expr) {
    let ExprKind::Keyword(keyword, value) = specifier.kind else { return io.reads.push(specifier) };
    let is_result = match keyword.as_str() {
        "iostat" | "iomsg" | "newunit" | "size" | "id" => true,
        "unit" | "file" | "err" => false,
        _ => io.keyword == "inquire",
    };
    if is_result { io.writes.push(*value) } else { io.reads.push(*value) }
}
