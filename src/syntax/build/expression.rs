//! Literals, ranges and array constructors.

use std::sync::Arc;

use smallvec::{Array, SmallVec};

use crate::ir::{Expr, ExprKind, Operator, Triplet, without_room};
use crate::syntax::cursor::Cursor;
use crate::syntax::lexer::TokenKind;

/// Tables of real numbers can be most of a file, and nothing reads their values or their length.
const KEPT_TABLE_VALUES: usize = 2;
const SHORTEST_TABLE: usize = 5;

thread_local! {
    /// Most ranges are a bare `:`.
    static WHOLE_RANGE: Arc<Triplet> = Arc::default();
}

fn is_real_literal(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(Operator::Add | Operator::Subtract, inner) => is_real_literal(inner),
        kind => matches!(kind, ExprKind::Real(_)),
    }
}

/// With no room to spare. The allocator does not give any back when a list is shrunk a little.
pub fn exact<A: Array>(items: SmallVec<A>) -> Vec<A::Item> {
    let mut list = Vec::with_capacity(items.len());
    list.extend(items);
    list
}

/// The literal that the next token is.
pub fn literal(cursor: &Cursor) -> Option<ExprKind> {
    let text = cursor.text_from(cursor.at);
    Some(match cursor.peek() {
        TokenKind::Integer(value) => ExprKind::Integer(value),
        TokenKind::Real => ExprKind::Real(str::from_utf8(text).ok()?.into()),
        TokenKind::Logical(value) => ExprKind::Logical(value),
        TokenKind::Text => {
            let open = text.iter().position(|byte| matches!(byte, b'\'' | b'"'))?;
            ExprKind::Text(text[open + 1..text.len() - 1].into())
        }
        _ => return None,
    })
}

pub fn range(lower: Option<Expr>, upper: Option<Expr>, stride: Option<Expr>) -> ExprKind {
    ExprKind::Range(match (lower, upper, stride) {
        (None, None, None) => WHOLE_RANGE.with(Arc::clone),
        (lower, upper, stride) => Arc::new(Triplet { lower, upper, stride }),
    })
}

pub fn array(mut items: Vec<Expr>) -> ExprKind {
    if items.len() >= SHORTEST_TABLE && items.iter().all(is_real_literal) {
        items.truncate(KEPT_TABLE_VALUES);
    }
    ExprKind::Array(without_room(&mut items).into())
}
