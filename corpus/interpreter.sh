#!/usr/bin/env bash
# Checks the interpreter of tests/it/soundness against a GPU. README.md says what the compiler needs.
#   interpreter.sh build FOLDER   writes a sample of programs and compiles it; this needs no GPU
#   interpreter.sh run FOLDER     runs them, and compares what they print with what the interpreter said
set -euo pipefail
mkdir -p "$2"
folder=$(realpath "$2")

if [ "$1" = build ]; then
  ACCLINT_SAMPLE=$folder cargo test --test it write_a_sample -- --ignored
  cd "$folder"
  for source in *.f90; do
    gfortran -no-pie -fopenacc -foffload=nvptx-none -foffload-options="-lgfortran -lm" "$source" -o "${source%.f90}.run"
  done
  exit
fi

cd "$folder"
agreed=0 total=0
for program in *.run; do
  name=${program%.run}
  printed=$(ACC_DEVICE_TYPE=nvidia GFORTRAN_UNBUFFERED_ALL=y "./$program" <"$name.in" 2>/dev/null && echo finished || echo aborted)
  expected="^$(cat "$name.expected")$"
  total=$((total + 1))
  if [[ $printed =~ $expected ]]; then agreed=$((agreed + 1)); else echo "$name differs"; fi
done
echo "$agreed of $total agree"
[ "$agreed" = "$total" ]
