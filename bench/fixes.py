#!/usr/bin/env python3
"""Runs `acclint check --fix` on a copy of each tree, and has gfortran read each changed file before and after.

Prints each complaint that is new, and a line for each tree. The modules that a file uses are compiled first. A module
or an include that cannot be had is given to gfortran empty, so that it reads to the end of the file. It then
also complains of each new mention of what such a module declares, so give it the libraries' with `--flag=-IFOLDER`.
"""

import argparse
import filecmp
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
GFORTRAN = ["gfortran", "-fopenacc", "-fopenmp", "-fsyntax-only", "-cpp", "-w", "-fmax-errors=0"]
GFORTRAN += ["-ffree-line-length-none", "-fno-diagnostics-show-caret"]
# gfortran rejects many directives that other compilers take, and then writes no module.
NO_DIRECTIVES = ("-fno-openacc", "-D_OPENACC=201711")
MODULE = re.compile(r"^\s*module\s+(\w+)\s*(?:!.*)?$", re.IGNORECASE | re.MULTILINE)
USE = re.compile(r"^\s*use(?:\s*::\s*|\s+)(\w+)", re.IGNORECASE | re.MULTILINE)
NO_MODULE = re.compile(r"Cannot open module file '(\w+)\.mod'")
NO_INCLUDE = re.compile(r"Error: (\S+): No such file|Can.?n.?t open included file '([^']+)'")
BUILT_IN = {"openacc", "omp_lib", "iso_c_binding", "iso_fortran_env", "ieee_arithmetic"}
TEMPLATES = {".fpp", ".fypp"}
FORTRAN = {".f", ".f90", ".f03"} | TEMPLATES


def run(command: list[str], folder: Path) -> str:
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, errors="replace", check=False)
    return done.stderr


@dataclass
class Compiler:
    """Keeps its module files and empty includes in `work`."""

    work: Path
    flags: list[str]
    sources: dict[str, Path]
    own_flags: list[str]
    tried: set[str] = field(default_factory=lambda: set(BUILT_IN))

    def provide(self, module: str) -> None:
        if module in self.tried:
            return
        self.tried.add(module)
        if module in self.sources:
            self.complaints(self.sources[module], self.work, NO_DIRECTIVES)
            self.provide_empty(module)

    def provide_empty(self, module: str) -> None:
        if not (self.work / f"{module}.mod").exists():
            (self.work / "empty.f90").write_text(f"module {module}\nend\n")
            run(["gfortran", "-fsyntax-only", "empty.f90"], self.work)

    def complaints(self, path: Path, modules: Path, extra: tuple[str, ...] = ()) -> Counter[str]:
        """gfortran writes the file's own modules to `modules`, or deletes them there if it has a complaint."""
        flags, supplied = [f"-I{path.parent}", *self.flags], set()
        for module in USE.findall(path.read_text(errors="replace")):
            self.provide(module.lower())
        if path.suffix in TEMPLATES:
            if failure := run(["fypp", "--no-folding", "-m", "re", *flags, str(path), "rendered.F90"], self.work):
                raise SystemExit(f"{path}: {failure}")
            path = self.work / "rendered.F90"
        while True:
            output = run([*GFORTRAN, *flags, *self.own_flags, *extra, f"-J{modules}", str(path)], self.work)
            include = NO_INCLUDE.search(output)
            stub = self.work / Path(include[1] or include[2]).name if include else None
            if (absent := NO_MODULE.search(output)) and absent[1] not in supplied:
                supplied.add(absent[1])
                self.provide_empty(absent[1])
            elif stub and not stub.exists():
                stub.touch()
            else:
                return Counter(re.findall(r"Error: (.*)", output.replace(str(path), path.name)))


def measure(tree: Path, options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        copy, stubs = Path(scratch, "tree"), Path(scratch, "stubs")
        shutil.copytree(tree, copy, ignore=shutil.ignore_patterns(".git"), ignore_dangling_symlinks=True)
        stubs.mkdir()
        unsafe = ["--unsafe-fixes"] if options.unsafe else []
        summary = run([str(options.binary.resolve()), "check", "--isolated", "--fix", *unsafe], copy)
        names = [path.relative_to(copy) for path in sorted(copy.rglob("*")) if path.is_file()]
        changed = [name for name in names if not filecmp.cmp(tree / name, copy / name)]
        folders = sorted({name.parent for name in names if name.suffix in {".h", ".inc", *TEMPLATES}})
        flags = [*(f"-I{tree / folder}" for folder in folders), f"-I{stubs}", *(f"-D{it}" for it in options.defines)]
        fortran = [tree / name for name in names if name.suffix.lower() in FORTRAN]
        sources = {it.lower(): path for path in fortran for it in MODULE.findall(path.read_text(errors="replace"))}
        compiler, worse, accepted = Compiler(stubs, flags, sources, options.flags), 0, 0
        for name in changed:
            before, after = (compiler.complaints(root / name, Path(scratch)) for root in (tree, copy))
            worse, accepted = worse + bool(after - before), accepted + (not before)
            for complaint in after - before:
                print(f"{tree / name}: {complaint}")
    fixed = next((line for line in summary.splitlines() if line.startswith("fixed")), summary)
    print(f"{tree.name}: {fixed}, of which gfortran accepted {accepted}; {worse} worse", flush=True)
    return worse


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+", metavar="TREE")
    parser.add_argument("--binary", type=Path, default=REPOSITORY / "target/release/acclint")
    parser.add_argument("--unsafe", action="store_true", help="apply the unsafe fixes too")
    parser.add_argument("-D", dest="defines", action="append", default=[], help="for gfortran and fypp")
    parser.add_argument("--flag", dest="flags", action="append", default=[], help="for gfortran, as --flag=-ffree-form")
    options = parser.parse_args()
    raise SystemExit(sum(measure(tree.absolute(), options) for tree in options.trees) > 0)


if __name__ == "__main__":
    main()
