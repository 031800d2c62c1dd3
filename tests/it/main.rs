//! The integration tests, one module a topic. They run the built binary.

mod adoption;
mod builds;
mod corpus;
mod database;
mod device;
mod directive_fixes;
mod fixing;
mod fixtures;
mod hazards;
mod hook;
mod hostile;
mod html;
mod layers;
mod output;
mod project;
mod properties;
mod query_rules;
mod races;
mod safe_fixes;
mod server;
mod settings;
mod soundness;
mod support;
mod templates;
mod trace;
mod triage;
