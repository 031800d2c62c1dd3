#!/usr/bin/env bash
# usage: bench/differential.sh TREE...
# Reads each statement of each tree with the fast path and with tree-sitter-fortran, and fails if their `ir` differs.
# It also lists the statements that only the fast path reads (`gap`), and those that neither does (`unread`).
set -euo pipefail
if [ $# = 0 ]; then
  sed -n '2,4s/^# //p' "$0" >&2
  exit 2
fi
ACCLINT_TREES=$(realpath -e -- "$@" | paste -sd:)
export ACCLINT_TREES
cd "$(dirname "$0")/.."
exec cargo test --quiet --lib the_two_parsers_agree_on_other_trees -- --ignored --nocapture
