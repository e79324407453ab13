#!/bin/sh
# Runs plans in the images that deploy/images.sh has built, with a scripted agent and no network: the
# demo in local mode, and then a task on a cluster of containers that are confined as in compose.yaml.
#   ENGINE   docker or podman [default: the first that is installed]
set -eu
cd "$(dirname "$0")/.."

engine=${ENGINE:-$(command -v docker || command -v podman)}
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
services=subcrew:$version worker=subcrew-worker:$version
id=subcrew-test-$$
started=
secrets=$(mktemp -d)

# shellcheck disable=SC2086 # The list is split on purpose.
end() {
    [ $? = 0 ] || for name in $started; do echo "== $name" && "$engine" logs --tail 10 "$name"; done
    for name in $started; do "$engine" rm --force "$name"; done >/dev/null 2>&1
    "$engine" volume rm --force "$id-host" "$id-remote" >/dev/null
    rm -rf "$secrets"
}
trap end EXIT

run() { "$engine" run --pull never --cap-drop ALL --security-opt no-new-privileges "$@"; }

run --rm --network none --init "$worker" demo

start() {
    started="$id-$1 $started"
    shift
    run --detach --name "${started%% *}" --env SUBCREW_NATS_URL=nats://127.0.0.1:4222 --env SUBCREW_HOST=a "$@" >/dev/null
}
echo secret >"$secrets/token"
chmod -R a+rX "$secrets"
network=--network=container:$id-nats host=--volume=$id-host:/var/lib/subcrew remote=--volume=$id-remote:/home/subcrew
secret=--volume=$secrets:/etc/subcrew/git:ro
start nats --network none --entrypoint nats-server "$worker" --jetstream --addr 127.0.0.1
start scheduler "$network" "$services" serve scheduler
start gateway "$network" --env SUBCREW_PROBES=127.0.0.1:7451 "$services" serve gateway
start worktree-manager "$network" "$host" "$remote" "$secret" --init "$worker" serve worktree-manager
for service in planner implementer-runner reviewer-runner; do
    start "$service" "$network" "$host" "$secret" --pid "container:$id-worktree-manager" "$worker" serve "$service"
done

run --rm --interactive "$network" "$remote" --env SUBCREW_SERVER=http://127.0.0.1:7450 --entrypoint sh "$services" -e <<'END'
git init -q --bare -b main remote.git && git clone -q remote.git /tmp/project && cd /tmp/project
git config user.name Test && git config user.email test@example.com

cat >confined.sh <<'SCRIPT'
[ "$(id -u)" = 10001 ] || { echo "it runs as $(id -u)"; exit 1; }
! cat /etc/subcrew/git/token || { echo "it read a secret"; exit 1; }
! touch /var/lib/subcrew/escaped || { echo "it wrote outside"; exit 1; }
! python3 -c 'import socket; socket.create_connection(("127.0.0.1", 4222))' || { echo "it reached NATS"; exit 1; }
SCRIPT
cat >check.sh <<'SCRIPT'
. ./confined.sh
cd "$(mktemp -d)"
echo 'int main() {}' >a.c && cc a.c
./a.out
cargo init -q --name a --vcs none
cargo run -q --offline
echo 'package main; func main() {}' >a.go && go run a.go
echo 'class A { public static void main(String[] a) {} }' >A.java && java A.java
for program in mvn claude codex gemini opencode; do $program --version; done
echo '{"scripts": {"test": "node -e 0"}}' >package.json && npm test
echo 'def test_a(): pass' >test_a.py && python3 -m pytest -q
SCRIPT
cat >agent.sh <<'SCRIPT'
cat >/dev/null
. ./confined.sh
case $SUBCREW_ROLE in
implementer) echo hello >hello.txt; echo "STATUS: DONE" ;;
*) echo "hello.txt:1 greets."; echo "VERDICT: APPROVE" ;;
esac
SCRIPT
printf 'check = "sh -e check.sh"\n[agent]\nkind = "command"\ncommand = ["sh", "agent.sh"]\n' >subcrew.toml
git add . && git commit -qm Start && git push -q origin main

curl --fail --silent --retry 60 --retry-delay 1 --retry-all-errors http://127.0.0.1:7451/readyz
subcrew run --task "Write hello.txt" --yes </dev/null
subcrew verify </dev/null
END
echo "The images run a plan, and the sandbox holds in them."
