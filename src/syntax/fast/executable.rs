//! Executable statements.

use crate::ir::{Assignment, Call, Counter, Expr, GoTo, IfKind, LoopControl, Name, StmtKind};
use crate::syntax::build::statement::{Control, allocation, guarded, input_output, is_input_output};
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::TokenKind;
use crate::syntax::statement::{Opening, Statement, is_assignment};

pub fn assignment(mut cursor: Cursor) -> Option<StmtKind> {
    is_assignment(cursor).then_some(())?;
    let target = cursor.reference()?;
    let kind = if cursor.advance() == TokenKind::Arrow { StmtKind::PointerAssign } else { StmtKind::Assign };
    let value = cursor.expression()?;
    cursor.finish(kind(Box::new(Assignment { target, value })))
}

pub fn statement(mut cursor: Cursor, name: Option<Name>) -> Option<Statement> {
    let start = cursor;
    let open = |opening| Some(Statement::Open(name, opening));
    match cursor.name()?.as_str() {
        "if" => {
            let condition = cursor.parenthesized()?;
            if cursor.word() == "then" && cursor.token(1).kind == TokenKind::End {
                return open(Opening::If(IfKind::Block, condition));
            }
            let action = assignment(cursor).or_else(|| action(cursor))?;
            Some(Statement::Simple(guarded(IfKind::Inline, condition, action, cursor)))
        }
        "do" => open(do_loop(cursor)?),
        "else" | "elseif" | "elsewhere" => else_branch(start),
        "select" if cursor.eat_word("case") => open(Opening::Select(cursor.parenthesized()?)),
        "case" if cursor.word() == "default" => Some(Statement::Case(Vec::new())),
        "case" => Some(Statement::Case(cursor.arguments()?.into())),
        _ => action(start).map(Statement::Simple),
    }
}

/// A statement that can follow a logical IF.
fn action(mut cursor: Cursor) -> Option<StmtKind> {
    let jump = |label| StmtKind::GoTo(Box::new(GoTo { labels: vec![label], selector: None }));
    if cursor.eat_words("go", "to") {
        let label = cursor.label()?;
        return cursor.finish(jump(label));
    }
    let keyword = cursor.name()?;
    match keyword.as_str() {
        "call" => {
            let callee = cursor.reference()?;
            cursor.finish(StmtKind::Call(Box::new(Call { callee, is_launch: false })))
        }
        "continue" | "pause" => Some(StmtKind::Continue),
        "return" => Some(StmtKind::Return),
        "stop" => Some(StmtKind::Stop),
        "error" if cursor.word() == "stop" => Some(StmtKind::Stop),
        "exit" => Some(StmtKind::Exit(cursor.name())).filter(|_| cursor.is_at_end()),
        "cycle" => Some(StmtKind::Cycle(cursor.name())).filter(|_| cursor.is_at_end()),
        "allocate" | "deallocate" | "nullify" => Some(allocation(keyword, objects(cursor)?)),
        word if is_input_output(word) => transfer(cursor, keyword),
        word => cursor.finish(jump(word.strip_prefix("goto")?.parse().ok()?)),
    }
}

/// The list of an ALLOCATE, DEALLOCATE or NULLIFY.
fn objects(mut cursor: Cursor) -> Option<Vec<Expr>> {
    cursor.expect(b'(')?;
    cursor.skip_type_prefix();
    let mut items = vec![cursor.argument()?];
    while cursor.eat(b',') {
        items.push(cursor.argument()?);
    }
    cursor.expect(b')')?;
    cursor.finish(items)
}

/// The cursor is after `keyword`.
fn transfer(mut cursor: Cursor, keyword: Name) -> Option<StmtKind> {
    let control = if keyword == "write" || (keyword != "print" && cursor.is_at(b'(')) {
        Control::List(cursor.arguments()?.into())
    } else {
        Control::One(cursor.argument()?)
    };
    cursor.eat(b',');
    let items = if cursor.is_at_end() { Vec::new() } else { cursor.expression_list()? };
    cursor.finish(input_output(keyword, control, items))
}

/// The cursor is after `do`.
fn do_loop(mut cursor: Cursor) -> Option<Opening> {
    let label = cursor.label();
    cursor.eat(b',');
    let control = match cursor.word() {
        "while" if cursor.is_ahead(1, b'(') => {
            cursor.advance();
            LoopControl::While(cursor.parenthesized()?)
        }
        _ if cursor.is_at_end() => LoopControl::Forever,
        _ => {
            let index_span = cursor.span();
            let index = cursor.variable_name()?;
            cursor.expect(b'=')?;
            let mut bounds = cursor.expression_list()?.into_iter();
            LoopControl::Counted(Counter {
                index,
                index_span,
                lower: bounds.next()?,
                upper: bounds.next()?,
                step: bounds.next(),
            })
        }
    };
    cursor.finish(Opening::Do(control, label))
}

fn else_branch(mut cursor: Cursor) -> Option<Statement> {
    let is_conditional = cursor.eat_words("else", "if") || (cursor.eat_words("else", "where") && cursor.is_at(b'('));
    Some(Statement::Else(if is_conditional { Some(cursor.parenthesized()?) } else { None }))
}
