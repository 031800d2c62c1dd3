//! A whole-program static analyzer for OpenACC Fortran. `ARCHITECTURE.md` describes the layers.

mod analysis;
mod cli;
mod diagnostic;
mod domain;
mod engine;
mod graph;
mod ir;
mod models;
mod offload;
mod policy;
mod preprocess;
mod report;
mod rules;
mod semantics;
mod server;
mod source;
mod syntax;
mod timings;
mod triage;
mod workspace;

pub use cli::run;
