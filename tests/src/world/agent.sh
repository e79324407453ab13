#!/bin/sh
# A scripted `command` agent. It records each turn in $SPOOL, and then does what the test's own
# cases say or, where none matches, the usual: write one file, or approve.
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
usual() { if [ "$SUBCREW_ROLE" = implementer ]; then implement; else approve; fi; }

# shellcheck source=/dev/null
. "$SPOOL/cases.sh"
