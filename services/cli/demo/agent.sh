#!/bin/sh
# A scripted stand-in for a coding agent. It ignores its prompt, and knows only this plan.
set -eu
cat >/dev/null

implement() {
    mkdir -p lib tests
    case "$SUBCREW_TASK.$SUBCREW_ROUND" in
    1.*)
        cat >lib/slug.sh <<'END'
slug() { echo "$1" | tr 'A-Z ' 'a-z-'; }
END
        cat >tests/slug.sh <<'END'
expect "$(slug "Hello World")" "hello-world"
END
        ;;
    2.0) # The first try forgets the singular.
        cat >lib/words.sh <<'END'
words() { set -- $1; echo "$# words"; }
END
        cat >tests/words.sh <<'END'
expect "$(words "Hello World")" "2 words"
END
        ;;
    2.*)
        cat >lib/words.sh <<'END'
words() { set -- $1; if [ $# = 1 ]; then echo "1 word"; else echo "$# words"; fi; }
END
        cat >>tests/words.sh <<'END'
expect "$(words "Hello")" "1 word"
END
        ;;
    3.*)
        cat >lib/describe.sh <<'END'
describe() { echo "$(slug "$1") ($(words "$1"))"; }
END
        cat >tests/describe.sh <<'END'
expect "$(describe "Hello World")" "hello-world (2 words)"
END
        ;;
    esac
    git add lib tests
    git commit --quiet --message "Write task $SUBCREW_TASK, round $SUBCREW_ROUND"
    echo "I wrote the function and its test."
    echo "STATUS: DONE"
}

review() {
    case "${SUBCREW_TASK:-}" in
    1) file=lib/slug.sh ;;
    2) file=lib/words.sh ;;
    *) file=lib/describe.sh ;;
    esac
    if [ "$file" = lib/words.sh ] && ! grep -q '1 word' "$file"; then
        echo "- HIGH $file:1 prints \"1 words\", and the brief asks for \"1 word\""
        echo "VERDICT: REJECT"
    else
        echo "$file:1 does what the brief asks."
        echo "VERDICT: APPROVE"
    fi
}

# The pause gives a person time to follow.
if [ "$SUBCREW_ROLE" = implementer ]; then
    sleep 1
    implement
else
    review
fi
