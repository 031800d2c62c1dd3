//! How long each phase of a run took, for `--timings`.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Listing,
    Parsing,
    Rules,
    Surveying,
    Lowering,
    Walking,
    Wording,
}

/// In the order of their first ends. A phase that comes again, for another configuration or a fix, adds to its total.
static TOTALS: Mutex<Vec<(Phase, Duration)>> = Mutex::new(Vec::new());

impl Phase {
    pub fn time<T>(self, job: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), job());
        let mut totals = TOTALS.lock().unwrap_or_else(PoisonError::into_inner);
        match totals.iter_mut().find(|(phase, _)| *phase == self) {
            Some((_, total)) => *total += start.elapsed(),
            None => totals.push((self, start.elapsed())),
        }
        result
    }

    fn title(self) -> &'static str {
        match self {
            Self::Listing => "listing files and finding the build",
            Self::Parsing => "preprocessing and parsing",
            Self::Rules => "rules that follow no data",
            Self::Surveying => "surveying calls and declarations",
            Self::Lowering => "lowering procedures",
            Self::Walking => "following device data",
            Self::Wording => "wording its faults",
        }
    }
}

pub fn lines() -> Vec<String> {
    let totals = TOTALS.lock().unwrap_or_else(PoisonError::into_inner);
    totals.iter().map(|(phase, total)| format!("{:8.3} s  {}", total.as_secs_f64(), phase.title())).collect()
}
