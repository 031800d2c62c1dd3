//! From paths and settings to findings: discovery, settings and the parallel driver.
//!
//! Every path in this layer is absolute and has no `.` or `..`.

mod allow;
mod baseline;
mod compile_commands;
mod config;
mod discovery;
pub mod disk;
pub mod fixes;
mod history;
mod known;
mod pool;
mod project;
mod quick;
mod selection;
mod settings;
mod stamps;
mod trace;

pub use baseline::{Baseline, code_at};
pub use config::Config;
pub use history::Revision;
pub use known::Known;
pub use pool::{in_own_pool, in_pool};
pub use project::{Checked, Progress, Project, Summary};
pub use selection::find_rule;
pub use settings::{ConfigFile, Settings};
pub use stamps::{Change, Stamps};
