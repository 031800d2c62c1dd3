//! The rules that users write as tree-sitter queries. The parser has already found their matches.

use super::{Check, Rule};
use crate::analysis::ProgramFacts;
use crate::diagnostic::{Category, Findings};
use crate::ir::File;

impl Rule {
    pub fn of_query(name: &'static str, page: &'static str) -> Self {
        Self { name, category: Category::Query, page, check: Check::File(check) }
    }
}

fn check(file: &File, _: &ProgramFacts, findings: &mut Findings) {
    let rule = findings.rule();
    for found in file.query_matches.iter().filter(|found| found.rule == rule) {
        findings.warn(found.span, &found.message).help.clone_from(&found.help);
    }
}
