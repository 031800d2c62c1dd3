//! The forms that a reduction takes in the source.

use super::model::Update;
use crate::ir::{Assignment, Expr, ExprKind, If, IfKind, Name, Operator, ReductionOperator, Stmt, StmtKind};
use crate::semantics::{Class, Scope};

fn operator_of(expr: &Expr) -> Option<ReductionOperator> {
    Some(match &expr.kind {
        ExprKind::Binary(Operator::Add | Operator::Subtract, _) => ReductionOperator::Add,
        ExprKind::Binary(Operator::Multiply | Operator::Divide, _) => ReductionOperator::Multiply,
        ExprKind::Binary(Operator::And, _) => ReductionOperator::And,
        ExprKind::Binary(Operator::Or, _) => ReductionOperator::Or,
        ExprKind::Binary(Operator::Equivalent, _) => ReductionOperator::Equivalent,
        ExprKind::Binary(Operator::NotEquivalent, _) => ReductionOperator::NotEquivalent,
        ExprKind::Reference(call) if !call.has_members() && call.first().arguments.is_some() => {
            match call.name.as_str() {
                "max" | "amax1" | "dmax1" | "max0" => ReductionOperator::Max,
                "min" | "amin1" | "dmin1" | "min0" => ReductionOperator::Min,
                "iand" | "and" => ReductionOperator::BitAnd,
                "ior" | "or" => ReductionOperator::BitOr,
                "ieor" | "ixor" | "xor" => ReductionOperator::BitXor,
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// Whether `target` is an operand of a chain of `operator`, and is neither subtracted nor divided by.
fn is_operand(target: &Expr, chain: &Expr, operator: ReductionOperator) -> bool {
    let chain = chain.without_parentheses();
    let holds = |inner: &Expr| is_operand(target, inner, operator);
    chain == target
        || operator_of(chain) == Some(operator)
            && match &chain.kind {
                ExprKind::Binary(Operator::Subtract | Operator::Divide, pair) => holds(&pair[0]),
                ExprKind::Binary(_, pair) => pair.iter().any(holds),
                ExprKind::Reference(call) => call.arguments().any(holds),
                _ => false,
            }
}

/// `s = s + x`, `m = max(x, m)` and the like.
pub fn of_assignment(Assignment { target, value }: &Assignment) -> Option<Update> {
    let value = value.without_parentheses();
    let operator = operator_of(value).filter(|&operator| is_operand(target, value, operator))?;
    let mut uses = 0;
    value.walk(&mut |inner| uses += usize::from(inner == target));
    let is_one = |operand: &Expr| operand.kind == ExprKind::Integer(1);
    (uses == 1).then(|| Update {
        operator,
        is_reducible: !matches!(value.kind, ExprKind::Binary(Operator::Divide, _)),
        is_count: matches!(&value.kind, ExprKind::Binary(Operator::Add, pair) if pair.iter().any(is_one)),
    })
}

/// `if (x > m) m = x`, with its target.
pub fn of_choice(choice: &If) -> Option<(&Expr, Update)> {
    let [branch] = &choice.branches[..] else { return None };
    let ExprKind::Binary(comparison, pair) = &branch.condition.as_ref()?.without_parentheses().kind else {
        return None;
    };
    let is_left_greater = match comparison {
        _ if choice.kind == IfKind::Where => return None,
        Operator::Greater | Operator::GreaterOrEqual => true,
        Operator::Less | Operator::LessOrEqual => false,
        _ => return None,
    };
    branch.body.iter().find_map(|stmt| {
        let StmtKind::Assign(assignment) = &stmt.kind else { return None };
        let side = pair.iter().position(|side| *side == assignment.target)?;
        let operator = if is_left_greater == (side == 1) { ReductionOperator::Max } else { ReductionOperator::Min };
        let is_reducible = branch.body.len() == 1 && pair[1 - side] == assignment.value;
        let is_fresh = !assignment.value.any(&mut |inner| *inner == assignment.target);
        is_fresh.then_some((&assignment.target, Update { operator, is_reducible, is_count: false }))
    })
}

/// The scalar that a statement folds a value into, if a `reduction` clause would compute the same.
pub fn reduction_in(stmt: &Stmt, scope: Scope) -> Option<(Name, ReductionOperator)> {
    let (target, update) = match &stmt.kind {
        // An integer that takes in reals is rounded at each step.
        StmtKind::Assign(it)
            if scope.type_of(&it.target).class == Class::Integer && scope.type_of(&it.value).class == Class::Real =>
        {
            return None;
        }
        StmtKind::Assign(assignment) => (&assignment.target, of_assignment(assignment)?),
        StmtKind::If(choice) => of_choice(choice)?,
        _ => return None,
    };
    target.as_name().filter(|_| update.is_reducible).map(|name| (name, update.operator))
}

impl Update {
    /// Whether doing it twice with one value is the same as doing it once.
    pub fn is_idempotent(self) -> bool {
        use ReductionOperator::*;
        matches!(self.operator, Max | Min | BitAnd | BitOr | And | Or)
    }
}
