//! Which `enter data`, `exit data` and `update` directives list which variables.

use rustc_hash::FxHashMap;

use crate::ir::{ClauseKind, Directive, DirectiveKind};
use crate::semantics::{Program, Scope};
use crate::source::{FileId, Span};

/// One variable in one clause.
#[derive(Clone, Copy)]
pub struct Listed<'p> {
    pub scope: Scope<'p>,
    pub directive: &'p Directive,
    pub clause: ClauseKind,
    /// That of the variable or the component.
    pub declaration: Span,
}

/// By the file of the declaration.
pub struct Listings<'p>(FxHashMap<FileId, Vec<Listed<'p>>>);

impl<'p> Listings<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let mut by_file = FxHashMap::<_, Vec<_>>::default();
        for scope in program.scopes() {
            scope.unit().for_each_directive(|directive| {
                if !matches!(directive.kind, DirectiveKind::EnterData | DirectiveKind::ExitData | DirectiveKind::Update)
                {
                    return;
                }
                for (clause, leaf) in directive.variables().filter_map(|(it, item)| Some((it.kind, scope.leaf(item)?)))
                {
                    let listed = Listed { scope, directive, clause, declaration: leaf.span };
                    by_file.entry(leaf.span.file).or_default().push(listed);
                }
            });
        }
        Self(by_file)
    }

    /// Those of the variables that are declared in the same file, this one included.
    pub fn beside(&self, declaration: Span) -> impl Iterator<Item = Listed<'p>> {
        self.0.get(&declaration.file).into_iter().flatten().copied()
    }

    pub fn of(&self, declaration: Span) -> impl Iterator<Item = Listed<'p>> {
        self.beside(declaration).filter(move |listed| listed.declaration == declaration)
    }
}
