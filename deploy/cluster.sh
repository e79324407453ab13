#!/bin/sh
# Runs the topology of compose.yaml as plain processes on loopback, until Ctrl-C.
# Usage: cluster.sh FOLDER
#
# FOLDER keeps the data, the passwords and the logs, so a second start goes on where the first ended.
#   SUBCREW_PROGRAM, SUBCREW_NATS_SERVER   the programs [default: from PATH]
#   SUBCREW_ADDRESS                        the loopback address [default: 127.0.0.1]
#   NATS_STORE_LIMIT                       what each NATS server may store [default: 20Gi]
#   SUBCREW_DATABASE_URL                   if it is set, no Postgres is started; empty means SQLite
set -eu

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: cluster.sh FOLDER}/logs"
dir=$(cd "$1" && pwd)
program=${SUBCREW_PROGRAM:-subcrew}
nats=${SUBCREW_NATS_SERVER:-nats-server}
at=${SUBCREW_ADDRESS:-127.0.0.1}
PATH=$PATH:/usr/sbin
for needed in "$program" "$nats" curl; do
    command -v "$needed" >/dev/null || { echo "$needed is missing: install it" >&2 && exit 2; }
done

if [ -d "$dir/nats-1/jetstream/\$G/streams/SUBCREW_LOG" ]; then
    echo "$dir has its log outside the NATS account subcrew: name a new folder, or see CHANGELOG.md" >&2 && exit 2
fi

[ -s "$dir/secrets" ] || (umask 077 && "$here/secrets.sh" >"$dir/secrets")
secret() { sed -n "s/^$1=//p" "$dir/secrets"; }

# Process ids, in the order of stopping.
workers='' control='' servers=''
stop() {
    trap '' INT TERM
    for layer in "$workers" "$control" "$servers"; do
        for pid in $layer; do kill "$pid" 2>/dev/null || true; done
        for pid in $layer; do wait "$pid" || true; done
    done
}
trap stop EXIT
trap 'exit 0' INT TERM

# Replaces this subshell by a program, which the terminal's Ctrl-C does not reach before its turn.
become() {
    log=$dir/logs/$1.log
    shift
    if command -v setsid >/dev/null; then set -- setsid "$@"; fi
    exec "$@" >>"$log" 2>&1
}

# Ends the script if a process has ended.
check() {
    for pid in $workers $control $servers; do
        kill -0 "$pid" 2>/dev/null && continue
        echo "a process has ended. The last errors in $dir/logs:" >&2
        grep -iE '^error|\[FTL\]|fatal' "$dir"/logs/*.log | tail -n 5 >&2
        exit 1
    done
}

routes=
for n in 1 2 3; do routes="$routes\"nats://route:$(secret NATS_ROUTE_PASSWORD)@$at:623$n\","; done
for n in 1 2 3; do
    (
        set -a
        # shellcheck source=/dev/null
        . "$dir/secrets"
        export NATS_STORE_LIMIT="${NATS_STORE_LIMIT:-20Gi}"
        export NATS_NAME="nats-$n" NATS_STORE="\"$dir/nats-$n\"" NATS_ROUTES="[${routes%,}]"
        export NATS_LISTEN="$at:423$n" NATS_CLUSTER="$at:623$n" NATS_MONITOR="$at:823$n"
        become "nats-$n" "$nats" --config "$here/helm/files/nats.conf"
    ) &
    servers="$servers $!"
done

if [ -n "${SUBCREW_DATABASE_URL+set}" ]; then
    database=$SUBCREW_DATABASE_URL
else
    # Debian keeps the server's programs out of PATH.
    for bin in /usr/lib/postgresql/*/bin; do PATH=$PATH:$bin; done
    command -v initdb >/dev/null || { echo "Postgres is missing: install it" >&2 && exit 2; }
    mkdir -p "$dir/postgres"
    # Postgres refuses to run as root.
    set --
    if [ "$(id -u)" = 0 ]; then
        chown nobody "$dir/postgres"
        set -- setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups
    fi
    if [ ! -d "$dir/postgres/data" ]; then
        # shellcheck disable=SC2016 # It is the inner shell's argument.
        secret POSTGRES_PASSWORD | "$@" sh -c 'cd "$1" && umask 077 && cat >password' - "$dir/postgres"
        "$@" initdb --auth scram-sha-256 --username subcrew --pwfile "$dir/postgres/password" \
            "$dir/postgres/data" >"$dir/logs/initdb.log"
    fi
    (become postgres "$@" postgres -D "$dir/postgres/data" -h "$at" -p 5442 -k '') &
    servers="$servers $!"
    database="postgres://subcrew:$(secret POSTGRES_PASSWORD)@$at:5442/postgres"
fi

# Jaeger 2, unless traces are meant to go elsewhere or nowhere.
if ! env | grep -q '^OTEL_' && command -v jaeger >/dev/null; then
    (become jaeger jaeger) &
    servers="$servers $!"
    export OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://localhost:4318/v1/traces
    echo "Traces are at http://localhost:16686" >&2
fi

# serve SERVICE HOST [GATEWAY_PORT]
port=7500
serve() {
    port=$((port + 1))
    (
        password=$(secret "NATS_$(echo "$1" | tr 'a-z-' 'A-Z_')_PASSWORD")
        export SUBCREW_NATS_URL="nats://$1:$password@$at:4231,nats://$at:4232,nats://$at:4233"
        export SUBCREW_HOST="$2" SUBCREW_HOME="$dir/$2" SUBCREW_PROBES="$at:$port"
        [ "$1" = forge ] || unset SUBCREW_FORGE_TOKEN
        if [ "$1" = gateway ]; then
            SUBCREW_TOKEN=$(secret SUBCREW_TOKEN)
            export SUBCREW_TOKEN SUBCREW_LISTEN="$at:$3" SUBCREW_DATABASE_URL="$database"
        fi
        become "$1-$2" "$program" serve "$1"
    ) &
}
for n in 1 2; do
    serve scheduler "control-$n" && control="$control $!"
    serve gateway "control-$n" $((7440 + 10 * n)) && control="$control $!"
done
serve notifier control-1 && control="$control $!"
serve forge control-1 && control="$control $!"
for host in a b c; do
    for service in worktree-manager planner implementer-runner reviewer-runner; do
        serve "$service" "$host" && workers="$workers $!"
    done
done

for probes in $(seq 7501 "$port"); do
    until curl --noproxy '*' --fail --silent "http://$at:$probes/readyz" >/dev/null; do check && sleep 0.2; done
done
echo "The cluster is ready, with its logs in $dir/logs. In a project, use it with:" >&2
echo "export SUBCREW_SERVER=http://$at:7450 SUBCREW_TOKEN=$(secret SUBCREW_TOKEN)"
while check; do sleep 1; done
