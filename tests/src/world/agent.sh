#!/bin/sh
# A scripted `command` agent. It records each turn in $SPOOL, and then does what the test's own
# cases say or, where none matches, the usual: write one file, approve, or report.
set -eu

task=${SUBCREW_TASK:-none}
turn="$SUBCREW_ROLE $task $SUBCREW_ROUND"
echo "$turn" >>"$SPOOL/turns"
# How many times this very turn has been taken, this one included.
try=$(grep -cxF -- "$turn" "$SPOOL/turns")
record="$SPOOL/$SUBCREW_ROLE.$task.$SUBCREW_ROUND.$try"
cat >"$record.prompt"
env >"$record.env"

changed() { git -c core.quotepath=off diff --name-only --no-renames "$SUBCREW_BASE" HEAD | head -n 1; }
say_done() { printf 'Report of %s.\nSTATUS: DONE\n' "$task"; }
implement() { echo "$turn" >>"task-$task.txt" && say_done; }
approve() { printf 'I read %s:1.\nVERDICT: APPROVE\n' "$(changed)"; }
reject() { printf -- '- HIGH %s:1 %s\nVERDICT: REJECT\n' "$(changed)" "$1"; }
signal() { : >"$SPOOL/$1"; }
await() { until [ -e "$SPOOL/$1" ]; do sleep 0.05; done; }
hang() { signal hanging && sleep 100000; }
# Replies with a file of the spool, and a status.
reply() { cat "$SPOOL/$1" && printf '\nSTATUS: %s\n' "$2"; }
usual() {
    case "$SUBCREW_ROLE ${SUBCREW_PURPOSE:-}" in
    implementer*) implement ;;
    'planner answer') printf 'The plan does not say.\nSTATUS: ASK_HUMAN\n' ;;
    planner*) printf '# Planned\n\n### Task 1: Part 1\nWords of part 1.\nSTATUS: PLANNED\n' ;;
    researcher*) printf 'Finding of %s, at README:1.\nSTATUS: DONE\n' "$task" ;;
    synthesizer*) printf 'Synthesis, from README:1.\nSTATUS: DONE\n' ;;
    ops*) echo 'Summary of the phase.' ;;
    *) approve ;;
    esac
}

# shellcheck source=/dev/null
. "$SPOOL/cases.sh"
