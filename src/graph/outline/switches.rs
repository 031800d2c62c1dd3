//! The scalars that steer a procedure: which are tested, come from the user, bound loops or tell of a failure.

use super::Outliner;
use crate::domain::DeclarationKey;
use crate::ir::{Branch, Expr, Stmt, StmtKind, walk};
use crate::semantics::Class;

/// The intrinsics whose second argument gets a text from the user.
const ENVIRONMENT: [&str; 4] = ["get_command_argument", "getarg", "get_environment_variable", "getenv"];

impl<'p> Outliner<'_, 'p> {
    pub(super) fn switches(&mut self, stmt: &'p Stmt) {
        if let StmtKind::If(choice) = &stmt.kind {
            choice.branches.iter().for_each(|branch| self.exit(branch));
        } else if let StmtKind::Select(select) = &stmt.kind {
            // A name that the user gives is often turned into a number.
            let is_text = self.scope.type_of(&select.selector).class == Class::Character;
            let name = Some(&select.selector).filter(|_| is_text).and_then(|it| self.text_source(it));
            for set in select.cases.iter().flat_map(|case| &case.body) {
                if let StmtKind::Assign(assignment) = &set.kind {
                    self.outline.copies.extend(name.zip(self.key(&assignment.target)));
                }
            }
        } else if let StmtKind::Call(call) = &stmt.kind
            && let Some(call) = call.callee.as_reference().filter(|it| ENVIRONMENT.contains(&it.name.as_str()))
        {
            self.outline.inputs.extend(call.arguments().nth(1).and_then(|value| self.key(value)));
        } else if let StmtKind::Do(repeated) = &stmt.kind
            && !repeated.counters().is_empty()
        {
            stmt.for_each_expr(|bound| self.outline.sizes.extend(self.key(bound)));
        }
    }

    pub(super) fn condition(&mut self, condition: &Expr) {
        condition.walk(&mut |expr| {
            let Some((leaf, key)) = self.leaf(expr) else { return };
            self.outline.tested.push(key);
            if leaf.shape.is_some() && expr.as_reference().is_some_and(|reference| reference.last().arguments.is_some())
            {
                self.outline.tested_arrays.push(key);
            }
        });
    }

    /// The variable behind `trim(name)` and its like.
    pub(super) fn text_source(&self, text: &Expr) -> Option<DeclarationKey> {
        self.key(text).or_else(|| self.text_source(text.as_reference()?.arguments().next()?))
    }

    /// Notes a branch that ends by leaving the procedure or the program.
    pub(super) fn exit(&mut self, branch: &Branch) {
        let Some(last) = branch.body.last().filter(|it| matches!(it.kind, StmtKind::Return | StmtKind::Stop)) else {
            return;
        };
        let (mut involved, mut prints) = (Vec::new(), false);
        branch.condition.iter().for_each(|test| {
            test.walk(&mut |expr| {
                involved
                    .extend(self.leaf(expr).filter(|(it, _)| !it.is(crate::ir::Attributes::PARAMETER)).map(|it| it.1))
            })
        });
        if matches!(last.kind, StmtKind::Stop) {
            return self.outline.error_flags.extend(involved);
        }
        walk(&branch.body, &mut |stmt| match &stmt.kind {
            StmtKind::Io(io) => prints |= io.keyword == "write" || io.keyword == "print",
            StmtKind::Assign(assignment) => involved.extend(self.key(&assignment.target)),
            _ => {}
        });
        self.outline.returns_early = true;
        self.outline.silent_returns.extend((!prints).then_some(involved));
    }
}
