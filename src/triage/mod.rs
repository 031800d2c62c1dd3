//! From the failures in a log to their causes in the source.

mod advice;
mod causes;
pub mod full;
pub mod json;
mod locate;
pub mod log;
mod names;
mod stops;

use rustc_hash::FxHashMap;

use self::causes::Causes;
use self::locate::Location;
use self::log::{Failure, Kind, Log, Reporter};
use crate::analysis::{Compiler, ProgramFacts, Target};
use crate::diagnostic::Finding;
use crate::engine::Engine;
use crate::engine::trace::{Presence, Trace, Verdict};
use crate::policy::is_firm;
use crate::rules::{self, Check, Rule};
use crate::semantics::Program;
use crate::source::Sources;
use crate::workspace::Project;

/// Each trace follows the whole program again.
const MOST_TRACES: usize = 4;

pub struct Triage<'a> {
    /// The log as the user is shown it.
    log_name: &'a str,
    sources: &'a Sources,
    diagnoses: Vec<Diagnosis<'a>>,
    omitted: u64,
}

struct Diagnosis<'a> {
    failure: &'a Failure,
    location: Option<Location>,
    causes: Causes,
    /// For absent data that no finding explains, the ways on which it could be absent.
    trace: Option<Trace>,
}

impl<'a> Triage<'a> {
    /// The log is evidence, so every rule runs, and no setting or comment silences a finding.
    pub fn new(log: &'a Log, log_name: &'a str, project: &'a Project) -> Self {
        let configured = project.target();
        let diagnoses = project.with_program(|program| {
            let facts = ProgramFacts::new(program, configured);
            let mut checks = Checks { program, configured, by_compiler: FxHashMap::default() };
            let mut diagnoses: Vec<_> = log.failures.iter().map(|it| diagnose(it, &facts, &mut checks)).collect();
            let traced = diagnoses.iter_mut().filter_map(|it| Some((it.ways_to_be_absent(program, configured)?, it)));
            traced.take(MOST_TRACES).for_each(|(trace, diagnosis)| diagnosis.trace = Some(trace));
            diagnoses
        });
        Self { log_name, sources: project.sources(), diagnoses, omitted: log.omitted }
    }

    /// How many failures a finding explains.
    pub fn explained(&self) -> usize {
        self.diagnoses.iter().filter(|diagnosis| !diagnosis.causes.matching.is_empty()).count()
    }
}

impl Diagnosis<'_> {
    /// The log rules out the ways on which the variable is present.
    fn ways_to_be_absent<'p>(&self, program: &'p Program<'p>, target: &Target) -> Option<Trace> {
        let is_open = self.failure.kind == Kind::NotPresent && self.causes.matching.is_empty();
        let location = self.location.filter(|location| is_open && location.construct.is_some())?;
        let name = self.failure.name.as_ref()?;
        let mut trace =
            Engine::with(program, target, false, None, |engine| engine.trace(location.span, name, is_firm))?;
        let (told, is_proved) = (trace.lives.len(), trace.verdict == Verdict::Proved);
        trace.lives.retain(|life| !is_proved && life.status.is_some_and(|status| status.presence != Presence::Present));
        // The doubtful ways are told first, so none of those that are left out is one.
        if trace.lives.len() < told {
            trace.untold_lives = 0;
        }
        Some(trace)
    }
}

/// The project's findings, for each compiler that a failure names.
struct Checks<'p> {
    program: &'p Program<'p>,
    configured: &'p Target,
    by_compiler: FxHashMap<(Option<Compiler>, bool), Vec<Finding>>,
}

impl Checks<'_> {
    fn findings(&mut self, kind: Kind, compiler: Option<Compiler>) -> &[Finding] {
        // Following device data takes the longest, and says nothing about these.
        let wants_data =
            !matches!(kind, Kind::CompilerCrash | Kind::MissingDeviceSymbol | Kind::FloatingPointException);
        let is_wanted = |rule: &&Rule| rule.is_on_by_default() && (wants_data || !matches!(rule.check, Check::Data(_)));
        self.by_compiler.entry((compiler.clone(), wants_data)).or_insert_with(|| {
            let target = Target { defective_compiler: compiler.clone(), compiler, ..self.configured.clone() };
            let selected: Vec<_> = rules::all().filter(is_wanted).collect();
            rules::run(self.program, &target, &selected, None).findings
        })
    }
}

fn diagnose<'a>(failure: &'a Failure, facts: &ProgramFacts, checks: &mut Checks) -> Diagnosis<'a> {
    let location = locate::locate(failure, facts);
    let findings = checks.findings(failure.kind, compiler(failure, checks.configured));
    let mut causes = Causes::find(failure, location.as_ref(), findings, facts);
    if failure.kind == Kind::CompilerCrash && causes.matching.is_empty() {
        // What has crashed one compiler is worth a try with another.
        causes.suspect(Causes::find(failure, location.as_ref(), checks.findings(failure.kind, None), facts));
    }
    Diagnosis { failure, location, causes, trace: None }
}

/// The compiler that the log names, unless the settings say more about the same one.
fn compiler(failure: &Failure, configured: &Target) -> Option<Compiler> {
    let names: &[_] = match failure.reporter {
        Reporter::Nvhpc if failure.kind == Kind::CompilerCrash => &["nvfortran"],
        // Their runtimes use the same words.
        Reporter::Nvhpc => &["nvfortran", "pgi"],
        Reporter::Pgi => &["pgi"],
        Reporter::Cray => &["cray"],
        Reporter::Gcc => &["gfortran"],
        Reporter::Sanitizer | Reporter::System => return configured.compiler.clone(),
    };
    let versioned =
        failure.compiler_version.as_ref().and_then(|version| format!("{}@{version}", names[0]).parse().ok());
    let agreeing = || configured.compiler.clone().filter(|compiler| names.contains(&compiler.vendor.name()));
    versioned.or_else(agreeing).or_else(|| names[0].parse().ok())
}
