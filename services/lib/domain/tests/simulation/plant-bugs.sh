#!/usr/bin/env bash
# Plants one bug at a time in a copy of the rules. Fails unless the seeds that CI runs catch each, and by
# the invariant that it breaks. The arguments pick invariants; with none, all bugs are planted.
set -euo pipefail
cd "$(dirname "$0")/../../../../.."
root=$PWD rules=services/lib/domain/src wanted=" $* " planted=0

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$copy"
cd "$copy"
# Cargo tells builds apart by their files' times, so a bug must never reach the usual folder.
export CARGO_TARGET_DIR=$root/target/planted
unset SUBCREW_SEEDS

fail() {
    echo "$*" >&2
    exit 1
}

# plant INVARIANT FILE SOUND BUGGY
plant() {
    local invariant=$1 file=$rules/$2 sound=$3 buggy=$4 source output
    [[ $wanted == "  " || $wanted == *" $invariant "* ]] || return 0
    source=$(<"$root/$file")
    [[ $source == *"$sound"* && $source != *"$sound"*"$sound"* ]] ||
        fail "$invariant: the bug no longer applies, as $file does not hold this exactly once: $sound"
    printf '%s\n' "${source%%"$sound"*}$buggy${source#*"$sound"}" >"$file"
    if output=$(cargo test --locked --workspace --test simulation 2>&1); then
        fail "$invariant: the bug in $file was not caught"
    fi
    grep -E "^seed [0-9]+: $invariant: " <<<"$output" ||
        fail "$output"$'\n'"$invariant: the bug in $file failed for another reason"
    cp "$root/$file" "$file"
    planted=$((planted + 1))
}

# An approval counts although its reviewer changed the worktree.
plant approvals task/review.rs 'if report.tree_changed {' 'if false {'
# A merge needs no check once any tree has passed one.
plant check task/merge.rs 'run.result_of(&last.tree).is_none()' 'run.passed.is_empty()'
# One pass makes a tree green, however often it has failed.
plant check task/check.rs 'earlier.len() - failures + 1 >= failures' 'true'
# A worker whose lease was superseded may still report.
plant outcome job/claim.rs 'claim.lease == lease' 'claim.lease >= lease'
# A task that has waited for a person goes on, whoever has started meanwhile.
plant writers job/admission.rs '(is_new || is_parked(node))' 'is_new'
# Approving one migration lets every other of the task through.
plant gates gate/hold.rs 'Lift::Path(class, path.clone())' 'Lift::BareMention(class)'
# The final review answers only for its own risks, and forgets those of its lenses.
plant risks gate/hold.rs 'if node.is_final_review() || node.is_lens()' 'if node.is_lens()'
# Each run counts only its own agents.
plant limits job/admission.rs 'agents(board, None)' 'agents(board, Some(run.id))'
# Two copies of a command that wait together are both decided.
plant once batch.rs 'act.command_id == command.id' 'act.command_id.is_empty()'
# A job that waits for a dead host is never taken from it.
plant liveness job/timers.rs 'dead == host' 'dead != host'
# A turn that was under way when its task got a ruling counts as having heard it.
plant steering task/apply.rs '..std::mem::take(&mut task.heard)' '..'

((planted > 0)) || fail "no bug breaks any of:$wanted"
echo "all $planted bugs were caught"
