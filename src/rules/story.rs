//! The wording that the rules about device data share: the steps that lead to a fault.

use super::edit::Editor;
use crate::analysis::ProgramFacts;
use crate::diagnostic::{Finding, Findings, Lane, Severity, Step};
use crate::domain::Role;
use crate::engine::{Choice, Evidence, Fault, Hop, Values};
use crate::policy::{Tier, tier};
use crate::source::Span;

/// A finding about a variable's data, while its steps are being told.
pub struct Story<'a> {
    fault: &'a Fault,
    finding: &'a mut Finding,
    /// It stands at the cause, and its last step is the harm that this does.
    is_at_cause: bool,
}

/// An error if every run that gets there has the fault, else a warning.
pub fn severity(fault: &Fault) -> Severity {
    if tier(fault) == Tier::Certain { Severity::Error } else { Severity::Warning }
}

/// An editor for the file of a span, if that file is checked in its own right.
pub fn editor<'p>(facts: &ProgramFacts<'p>, span: Span) -> Option<Editor<'p>> {
    Some(Editor::new(facts.program.sources, facts.program.file(span.file)?))
}

fn describe_choice(Choice { subject, values }: &Choice) -> String {
    match values {
        Values::Logical(holds) => format!("`{subject}` is {holds}"),
        Values::Equal(value) if value.starts_with(char::is_alphabetic) => format!("`{subject}` is `{value}`"),
        Values::Equal(value) => format!("`{subject}` is {value}"),
        Values::AtLeast(low) => format!("`{subject}` is {low} or more"),
        Values::AtMost(high) => format!("`{subject}` is {high} or less"),
        Values::Other => format!("`{subject}` has certain values"),
    }
}

fn describe_call(hop: &Hop) -> String {
    let callee = hop.callee;
    let Some((actual, storage, dummy)) = hop.argument.filter(|(_, _, dummy)| dummy.is_dummy()) else {
        return format!("`{callee}` is called");
    };
    let mut text = format!("passed to `{callee}` as `{}`", dummy.variable());
    if actual.is_behind_pointer()
        && !storage.starts_with(actual)
        && storage.name().as_str() != actual.name().as_str()
        && !storage.name().as_str().is_empty()
    {
        text += &format!("; it points at `{storage}`");
    }
    if hop.is_copied && hop.is_expression() {
        text += "; the value of an expression is passed in a temporary";
    } else if hop.is_copied {
        text += "; the section is not contiguous, so a temporary copy is passed";
    }
    text
}

impl<'a> Story<'a> {
    /// Begins a finding where the fault shows.
    pub fn new(findings: &'a mut Findings, severity: Severity, fault: &'a Fault, lane: Lane, message: String) -> Self {
        Self { is_at_cause: false, ..Self::at(findings, severity, fault, fault.at, lane, message) }
    }

    /// Begins a finding at one of the events that lead to the fault.
    pub fn at(
        findings: &'a mut Findings,
        severity: Severity,
        fault: &'a Fault,
        place: Evidence,
        lane: Lane,
        mut message: String,
    ) -> Self {
        let named = fault.option.as_ref().map_or(&fault.choice[..], std::slice::from_ref);
        if !named.is_empty() && tier(fault) >= Tier::Likely {
            let mut conditions: Vec<_> = named.iter().map(describe_choice).collect();
            conditions.dedup();
            message += &format!(" when {}", conditions.join(" and "));
        }
        let finding = findings.add(severity, place.span, message).symbol(place.named.unwrap_or(fault.location));
        finding.lane = Some(lane);
        Self { fault, finding, is_at_cause: true }
    }

    pub fn step(self, span: Span, lane: Lane, message: impl Into<String>) -> Self {
        if span != self.finding.span && self.finding.steps.iter().all(|step| step.span != span) {
            self.finding.steps.push(Step { span, message: message.into(), lane: Some(lane) });
        }
        self
    }

    /// Tells of the latest event in a role, if there was one, and of the call through which it happened.
    pub fn event(self, role: Role, lane: Lane, message: &str) -> Self {
        let evidence = self.fault.evidence(role);
        self.tell(evidence, lane, message)
    }

    /// Tells of the write that put a copy out of date.
    pub fn written(self, lane: Lane, message: &str) -> Self {
        let evidence = self.fault.written();
        self.tell(evidence, lane, message)
    }

    fn tell(mut self, evidence: Option<Evidence>, lane: Lane, message: &str) -> Self {
        let Some(evidence) = evidence else { return self };
        if let Some((span, callee)) = evidence.via {
            self = self.step(span, Lane::Host, format!("given to `{callee}`"));
        }
        match evidence.region_end {
            Some(end) => self.step(evidence.span, Lane::Device, "this clause holds it").step(end, lane, message),
            None => self.step(evidence.span, lane, message),
        }
    }

    /// Tells where the variable comes from: its allocation, or else its declaration.
    pub fn origin(self, remark: &str) -> Self {
        match (self.fault.evidence(Role::Allocated), self.fault.declaration) {
            (Some(_), _) => self.event(Role::Allocated, Lane::Host, &format!("allocated here{remark}")),
            (None, Some(declared)) => {
                let message = format!("`{}` is declared here{remark}", self.fault.location.variable());
                self.step(declared, Lane::Host, message)
            }
            (None, None) => self,
        }
    }

    /// Tells of the asynchronous work that is still pending.
    pub fn pending(self) -> Self {
        let pending = self.fault.origin;
        let message = match pending.and_then(|work| work.queue.number()) {
            Some(queue) => format!("this may still be running, on queue {queue}"),
            None => "this may still be running".into(),
        };
        self.tell(pending, Lane::Device, &message)
    }

    /// Tells of the loop and the calls that lead to the fault.
    pub fn calls(mut self) -> Self {
        let fault = self.fault;
        if let Some(span) = fault.repeated_by {
            self = self.step(span, Lane::Host, "this loop comes round again");
        }
        fault.calls.iter().fold(self, |story, hop| story.step(hop.span, Lane::Host, describe_call(hop)))
    }

    pub fn finish(self, label: &str, help: impl Into<String>) -> &'a mut Finding {
        self.finding.steps_before = self.is_at_cause.then(|| self.finding.steps.len().saturating_sub(1));
        self.finding.label(label).help(help)
    }
}
