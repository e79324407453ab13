#!/bin/sh
# Runs a plan for each package manager in both sandboxes, with no sandbox settings and cold caches. The
# project has no dependency, and a scripted agent adds one, so this needs the network. A tool that is not
# installed is left out.
# Usage: tests/builds.sh SUBCREW [TOOL...]
set -eu

subcrew=$(realpath "$1")
shift
[ $# -gt 0 ] || set -- cargo npm pnpm uv pip go mvn gradle
mkdir -p "$HOME/.cache"
work=$(mktemp -d "$HOME/.cache/subcrew-builds.XXXXXX")
mkdir "$work/no-bubblewrap"
printf '#!/bin/sh\nexit 1\n' >"$work/no-bubblewrap/bwrap"
chmod +x "$work/no-bubblewrap/bwrap"

java_sources() {
    mkdir -p src/main/java
    echo 'class A {}' >src/main/java/A.java
    use='echo "class B { com.google.gson.Gson g; }" >src/main/java/B.java'
}

# Each writes a project, and sets `setup`, `check`, and `add`: what the implementer runs.
project() {
    setup=true
    printf '%s\n' target node_modules .venv __pycache__ build .gradle >.gitignore
    case $1 in
    cargo)
        cargo init -q --lib --name app --vcs none && cargo generate-lockfile -q
        check='cargo test --locked' add='cargo add itoa && echo "pub use itoa;" >>src/lib.rs && cargo test'
        ;;
    npm | pnpm)
        echo '{"name": "app", "scripts": {"test": "node test.js"}}' >package.json
        echo 'const s = require("http").createServer((_, r) => r.end()).listen(0, async () => {
            await fetch("http://localhost:" + s.address().port); s.close() })' >test.js
        setup="$1 install" check="$1 test" add="$1 add ms && echo ';require(\"ms\")' >>test.js && $1 test"
        ;;
    uv)
        printf '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n' >pyproject.toml
        : >test.py
        setup='uv sync' check='uv run python test.py' add='uv add six && echo "import six" >test.py'
        ;;
    pip)
        : >requirements.txt && : >test.py
        setup='python3 -m venv .venv && .venv/bin/pip install -r requirements.txt'
        check='.venv/bin/python test.py'
        add='.venv/bin/pip install six && echo six >requirements.txt && echo "import six" >test.py'
        ;;
    go)
        go mod init app 2>/dev/null && echo 'package app' >app.go
        check='go test ./...' add='echo "import _ \"rsc.io/quote\"" >>app.go && go mod tidy && go test ./...'
        ;;
    mvn)
        java_sources
        echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
            <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
            <dependencies></dependencies></project>' >pom.xml
        gson='<dependency><groupId>com.google.code.gson</groupId><artifactId>gson</artifactId><version>2.11.0</version></dependency>'
        check='mvn -B -q test' add="sed -i 's#<dependencies>#&$gson#' pom.xml && $use && $check"
        ;;
    gradle)
        java_sources
        echo 'rootProject.name = "a"' >settings.gradle
        printf 'plugins { id "java" }\nrepositories { mavenCentral() }\n' >build.gradle
        gson='dependencies { implementation "com.google.code.gson:gson:2.11.0" }'
        check='gradle test' add="echo '$gson' >>build.gradle && $use && $check"
        ;;
    esac
}

try() (
    mkdir "$work/$1-$2" && cd "$work/$1-$2"
    git init -q
    project "$1"
    cat >agent.sh <<END
case \$SUBCREW_ROLE in
implementer) { $add; } >&2 && echo 'STATUS: DONE' || echo 'STATUS: BLOCKED' ;;
*) printf 'I read %s:1.\nVERDICT: APPROVE\n' "\$(git diff --name-only \$SUBCREW_BASE | head -n 1)" ;;
esac
END
    printf "setup = '%s'\ncheck = '%s'\nagent.kind = 'command'\nagent.command = ['sh', 'agent.sh']\n" \
        "$setup" "$check" >subcrew.toml
    printf '# Plan\n\n### Task 1: Add a dependency\nAdd one.\n' >plan.md
    git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start
    export SUBCREW_HOME="$work/$1-$2.state"
    [ "$2" = bubblewrap ] || PATH=$work/no-bubblewrap:$PATH
    trap '"$subcrew" down' EXIT
    "$subcrew" doctor | grep -i "sandbox: $2 holds" && "$subcrew" run plan.md --yes --allow shared && "$subcrew" verify
)

failed=
for tool in "$@"; do
    command -v "$tool" >/dev/null || { echo "$tool: not installed" && continue; }
    for sandbox in bubblewrap landlock; do
        began=$(date +%s)
        if try "$tool" "$sandbox" >"$work/$tool-$sandbox.log" 2>&1; then
            echo "$tool in $sandbox: passed in $(($(date +%s) - began)) s"
        else
            echo "$tool in $sandbox: FAILED, see $work/$tool-$sandbox.log"
            failed=1
        fi
    done
done
[ -z "$failed" ]
chmod -R u+w "$work" && rm -rf "$work"
