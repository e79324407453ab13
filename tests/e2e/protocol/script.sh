#!/bin/sh
# A session of the protocol as a script for mu would have it, with the program's name in $1.
set -eu
mu=$1

same() { [ "$1" = "$2" ] || { echo "expected $2, got $1" >&2 && exit 1; }; }
new() { "$mu" issues create "$@" --tag proto:hierarchical-work-v1 --json | jq -r .id; }
ready() { "$mu" issues ready --root "$root" --json | jq -r 'map(.title) | sort | join(",")'; }
reason() { "$mu" issues validate "$root" | jq -r .reason; }
finish() {
    "$mu" issues claim "$1"
    "$mu" forum post "issue:$1" -m "RESULT:\nok" --author worker
    "$mu" issues close "$1" --outcome success
}

root=$(new "Root: greet" --tag node:root --tag kind:root)
"$mu" issues update "$root" --remove-tag node:agent
goal=$(new Goal --parent "$root" --body "- Acceptance: it greets" --tag kind:goal --tag ctx:clean -p 2)
later=$(new Later --parent "$root" --body "Done when shipped" --tags kind:goal,ctx:inherit)
"$mu" issues dep "$goal" blocks "$later"
same "$(ready)" Goal
same "$("$mu" issues claim "$goal" --json | jq -r .status)" in_progress
"$mu" forum post "issue:$goal" -m "START: splitting it" --author worker

left=$(new Left --parent "$goal" --tags kind:spawn,ctx:clean)
right=$(new Right --parent "$goal" --tags kind:spawn,ctx:clean)
synth=$(new Synth --parent "$goal" --tags kind:synth,ctx:inherit)
"$mu" issues dep "$left" blocks "$synth"
"$mu" issues dep "$right" blocks "$synth"
"$mu" issues close "$goal" --outcome expanded
same "$(ready)" Left,Right

ask=$(new "Which language?" --parent "$goal" --tags kind:ask,ctx:human,actor:user)
"$mu" issues update "$ask" --remove-tag node:agent
"$mu" forum post "issue:$ask" -m "QUESTION: English or Welsh?" --author worker
"$mu" issues dep "$ask" blocks "$right"
same "$(ready)" Left
finish "$left"
same "$(ready)" ""
"$mu" forum post "issue:$ask" -m Welsh
same "$("$mu" forum read "issue:$ask" --json | jq -r '.[-1] | .author + ": " + .body')" "operator: Welsh"
"$mu" issues close "$ask"
same "$(ready)" Right
finish "$right"
same "$(ready)" Synth
finish "$synth"
same "$(ready)" Later
same "$(reason)" "in progress"
finish "$later"
same "$(reason)" "all children closed, root still open"
"$mu" issues close "$root"
"$mu" issues validate "$root"
