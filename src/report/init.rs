//! What was inferred about a project's builds, as an `acclint.toml` that states it.

use std::path::PathBuf;

use toml::Value;

use super::printable;
use crate::source::relative_name;
use crate::workspace::{Configuration, Project};

const HEAD: &str = r#"# Settings for acclint. `acclint schema` describes every key.
version = 1

# Hide the findings that `acclint check --write-baseline acclint-baseline.json` has recorded:
# baseline = "acclint-baseline.json"

# Main programs that are only ever built without OpenACC:
# host-programs = ["tools/"]
"#;

pub fn settings_file(project: &Project) -> String {
    let name = |path: &PathBuf| relative_name(path, &project.settings().roots[0]);
    let known: Vec<_> = project.configurations().filter(|configuration| !configuration.is_guess()).collect();
    let mut text = HEAD.to_owned();
    if let Some(path) = project.database() {
        text += "\n# Each file is checked with the flags that the build gives it here.\n";
        return text + &format!("compile-commands = {}\n", Value::from(name(path)));
    }
    text += "\n# The builds that are checked. Correct them, and delete those that nobody makes.\n";
    text += "# Without any, acclint reads the build files again on each run.\n";
    known.iter().for_each(|configuration| text += &table(configuration, name));
    text
}

fn table(configuration: &Configuration, name: impl Fn(&PathBuf) -> String) -> String {
    let place = |(path, line): &(PathBuf, u32)| printable(&format!("{}:{line}", name(path))).into_owned();
    let folders = |folders: &[PathBuf]| {
        (!folders.is_empty()).then(|| Value::Array(folders.iter().map(|folder| name(folder).into()).collect()))
    };
    let mut text: String = configuration.evidence.iter().map(|line| format!("# From {}\n", place(line))).collect();
    text = format!("\n{text}[[configurations]]\n");
    let keys = [
        ("name", Some(configuration.name.as_str().into())),
        ("compiler", configuration.compiler.as_ref().map(|compiler| compiler.to_string().into())),
        ("memory", Some(configuration.memory.name().into())),
        ("stdpar", configuration.has_stdpar.then_some(true.into())),
        ("cuda", configuration.has_cuda.then_some(true.into())),
        ("fixed-line-length", configuration.fixed_line_length.map(Value::from)),
        ("except-folders", folders(&configuration.except_folders)),
        ("folders", folders(&configuration.folders)),
    ];
    text.extend(keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))));
    if !configuration.defines.is_empty() {
        text += "defines = [\n";
        for definition in &configuration.defines {
            let reason = match configuration.assumed.iter().find(|(assumed, _)| assumed == definition) {
                Some((_, Some(offer))) => format!("  # an option at {}", place(offer)),
                Some((_, None)) => "  # assumed, since it switches directives on".into(),
                None => String::new(),
            };
            text += &format!("    {},{reason}\n", Value::from(definition.as_str()));
        }
        text += "]\n";
    }
    text
}
