use crate::analysis::ProgramFacts;
use crate::diagnostic::Findings;
use crate::ir::{Io, StmtKind};
use crate::policy::portability::Extension;
use crate::semantics::{Class, Scope};

const TO_FILE: &str = "a write to a file";

/// Reports input and output in device code: once for each kernel or procedure, by its worst statement.
pub fn check(facts: &ProgramFacts, findings: &mut Findings) {
    let graph = facts.device();
    for code in &graph.code {
        let statements: Vec<_> = code
            .statements
            .iter()
            .filter_map(|stmt| if let StmtKind::Io(io) = &stmt.kind { Some((stmt.span, &**io)) } else { None })
            .collect();
        let mut unsupported = statements.iter().filter_map(|&(span, io)| Some((span, obstacle(code.scope, io)?)));
        if let Some((span, what)) = unsupported.next() {
            let finding = findings.warn(span, format!("{what} in device code")).reached(graph, code);
            for (span, _) in unsupported {
                finding.step(span, "and here");
            }
            finding.help("device code can only `print *` simple values; move this to the host");
            if statements
                .iter()
                .all(|(_, io)| obstacle(code.scope, io).is_none_or(|what| what == TO_FILE) && io.is_list_directed)
            {
                finding.unless_accepted(Extension::ListOutputToUnit, facts.target);
            }
        } else if let Some(&(span, _)) = statements.first() {
            findings
                .note(span, "output from device code")
                .label("threads print in no fixed order, and not every compiler supports it")
                .reached(graph, code);
        }
    }
}

/// What makes a statement more than list-directed output to the terminal.
fn obstacle(scope: Scope, io: &Io) -> Option<String> {
    if io.keyword != "print" && io.keyword != "write" {
        return Some(format!("`{}`", io.keyword));
    }
    if io.unit.as_ref().is_some_and(|unit| scope.type_of(unit).class == Class::Character) {
        return Some("a write to a character variable".into());
    }
    let is_file = io.unit.as_ref().and_then(|unit| scope.constant(unit)).is_some_and(|unit| !matches!(unit, 0 | 6));
    if is_file { Some(TO_FILE.into()) } else { (!io.is_list_directed).then(|| "formatted output".into()) }
}
