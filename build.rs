//! Compiles the parser that tree-sitter generated for OpenACC's directives.

use std::path::Path;

fn main() {
    // The fuzz targets share this script, from a folder one deeper.
    let folders = ["tree-sitter-openacc/src", "../tree-sitter-openacc/src"].map(Path::new);
    let folder = folders.into_iter().find(|folder| folder.is_dir()).expect("the grammar is beside the crate");
    cc::Build::new().std("c11").include(folder).file(folder.join("parser.c")).compile("tree-sitter-openacc");
    println!("cargo::rerun-if-changed={}", folder.join("parser.c").display());
}
