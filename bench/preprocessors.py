#!/usr/bin/env python3
"""Compares how acclint reads each file of some trees with what `gfortran -cpp -E`, and before it fypp, make of it.

acclint reads the file, and then their output. Both must give the same statements and directives, apart from blanks,
the content of strings and the order of a template's sets. Prints each file that differs, and a line for each tree.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
TEMPLATES = {".fpp", ".fypp"}
FORTRAN = {".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18", ".cuf"} | TEMPLATES
STRING = re.compile(r"'[^']*'|\"[^\"]*\"")
NOT_FOUND = re.compile(r"Error: (\S+): No such file")


@dataclass
class Reading:
    """What acclint makes of a file."""

    lines: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    is_fixed: bool | None = None
    error: str | None = None

    def essence(self) -> list[str]:
        """An include that is not found is a line to acclint, and an empty file to gfortran."""
        kept = (line for line in self.lines if line.strip() != "Missing")
        return [re.sub(r"'+", "'", STRING.sub("'", line).replace(" ", "").replace("\t", "")) for line in kept]


def read(expand: Path, tree: list[Path], jobs: list[tuple[Path, bool | None]], defines: list[str]) -> list[Reading]:
    request = {
        "tree": [str(path) for path in tree],
        "jobs": [{"path": str(path), "defines": defines, "is_fixed": is_fixed} for path, is_fixed in jobs],
    }
    answer = subprocess.run([expand], input=json.dumps(request).encode(), stdout=subprocess.PIPE, check=True)
    return [Reading(**json.loads(line)) for line in answer.stdout.splitlines()]


def run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, errors="replace", check=False)


def reference(path: Path, own: Reading, output: Path, options: argparse.Namespace) -> str | None:
    """Writes the real preprocessors' output, with the includes that acclint chose. Returns why not, if they fail."""
    # Deep enough for a name that starts with `../`.
    beside, stubs = output.parent, output.parent / "a/b/c"
    stubs.mkdir(parents=True)
    chosen = [Path(name) for name in own.includes]
    folders = [path.parent, *(above for name in chosen for above in name.parents[:3]), stubs]
    for name in chosen:
        (beside / name.name).unlink(missing_ok=True)
        (beside / name.name).symlink_to(name)
    search = [f"-I{folder}" for folder in dict.fromkeys([beside, *folders])]
    if path.suffix.lower() in TEMPLATES:
        rendered = output.with_name("rendered.F90")
        values = [f"-D{value}" for value in options.defines]
        done = run(["fypp", "--no-folding", "-m", "re", *search, *values, str(path), str(rendered)], stubs)
        if done.returncode != 0:
            return f"fypp: {done.stderr.strip().splitlines()[-1]}"
        path = rendered
    language = ["-x", "f77-cpp-input" if own.is_fixed else "f95-cpp-input"]
    defines = [f"-D{define}" for define in ["_OPENACC=202211", *options.defines]]
    # gfortran's own macros cannot be undefined, so acclint is given them instead.
    command = ["gfortran", "-cpp", "-E", "-P", "-w", *language, *search, *defines, str(path)]
    while (done := run(command, stubs)).returncode != 0:
        missing = NOT_FOUND.search(done.stderr)
        errors = [line for line in done.stderr.splitlines() if "Error:" in line and "#error" not in line]
        # After an `#error` it goes on.
        if not errors and "#error" in done.stderr:
            break
        stub = (stubs / missing[1]).resolve() if missing else None
        if stub is None or stub.exists() or not stub.is_relative_to(beside):
            return f"gfortran: {errors[0] if errors else 'it failed'}"
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.touch()
    output.write_text(done.stdout)
    return None


def predefined(folder: Path) -> list[str]:
    (folder / "empty.F90").touch()
    listing = run(["gfortran", "-cpp", "-E", "-dM", "empty.F90"], folder).stdout
    macros = (line.split(maxsplit=2) for line in listing.splitlines())
    return [f"{words[1]}={''.join(words[2:])}" for words in macros if words[:1] == ["#define"]]


def difference(path: Path, own: Reading, real: Reading) -> str | None:
    if own.error or real.error:
        return f"acclint: {own.error or real.error}"
    ours, theirs = own.essence(), real.essence()
    if has_set(path):
        ours, theirs = sorted(ours), sorted(theirs)
    if ours == theirs:
        return None
    pairs = zip([*ours, "the end"], [*theirs, "the end"], strict=False)
    return next(f"acclint reads {a[:150]}\n    in place of {b[:150]}" for a, b in pairs if a != b)


def has_set(template: Path) -> bool:
    """Python goes through a set in no particular order."""
    return re.search(rb"#:for .* in +\{", template.read_bytes()) is not None


def compare(root: Path, options: argparse.Namespace) -> int:
    tree = sorted(path for path in root.resolve().rglob("*") if path.is_file() and ".git" not in path.parts)
    files = [path for path in tree if path.suffix.lower() in FORTRAN]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        defines = predefined(Path(scratch)) + options.defines
        readings = read(options.expand, tree, [(path, None) for path in files], defines)
        outputs = [Path(scratch).resolve() / str(index) / "output.f90" for index in range(len(files))]
        refusals = list(pool.map(partial(reference, options=options), files, readings, outputs))
        # A Fortran `include` is looked for from the folder of the file that holds it.
        again = [(output, own.is_fixed) for output, own in zip(outputs, readings, strict=True)]
        links = [link for output in outputs for link in output.parent.iterdir() if link.is_symlink()]
        reals = read(options.expand, tree + links, again, defines=[])
    counts = Counter[str]()
    for path, own, real, refusal in zip(files, readings, reals, refusals, strict=True):
        remark = refusal or difference(path, own, real)
        outcome = "refused" if refusal else "different" if remark else "same"
        counts[outcome] += 1
        if remark:
            print(f"{outcome}: {path}: {remark}")
    print(f"{root}:", ", ".join(f"{counts[word]} {word}" for word in ["same", "different", "refused"]), flush=True)
    return counts["different"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+", metavar="TREE")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="for both")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--expand",
        type=Path,
        default=REPOSITORY / "target/debug/examples/expand",
        help="what `cargo build --example expand` makes",
    )
    options = parser.parse_args()
    raise SystemExit(sum(compare(tree, options) for tree in options.trees) > 0)


if __name__ == "__main__":
    main()
