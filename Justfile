# List the recipes
default:
    @just --list

# Run every check, as CI does
check:
    tests/run.sh

# Run all tests but the cluster and browser tests, or every test whose name contains FILTER
test filter="":
    tests/test.sh {{ if filter == "" { "" } else { "--profile all " + quote(filter) } }}

# Format and lint
lint:
    cargo fmt
    cargo clippy --workspace --all-targets -- -D warnings

# Measure the figures of docs/performance.md, or those of the named benchmarks
bench *names:
    deploy/install-missing.sh nats-server bwrap
    tests/tools/cluster.sh
    cargo build --release -p subcrew -p subcrew-bench
    ulimit -n "$(ulimit -Hn)" && SUBCREW_PROGRAM="$PWD/target/release/subcrew" \
        SUBCREW_NATS_SERVER="${SUBCREW_NATS_SERVER:-$PWD/target/tools/bin/nats-server}" \
        target/release/subcrew-bench {{ names }}

# Build real projects in both sandboxes, from cold caches, with this machine's toolchains and network
builds *tools:
    cargo build --bin subcrew
    tests/builds.sh target/debug/subcrew {{ tools }}

# Run the end-to-end tests as on a machine where bubblewrap cannot start, but for those that need it
test-landlock:
    SUBCREW_TEST_LANDLOCK=1 tests/test.sh -E 'binary(e2e) and not \
        test(/^stored::|bubblewrap|a_full_disk|a_linked_checkouts|an_open_network|links_search_paths/)'

# Time building the projection, in SQLite and in Postgres
bench-rebuild:
    cargo test --release -p subcrew-projection speed -- --ignored --nocapture --test-threads 1

# Run the demo from a debug build
demo:
    cargo run --bin subcrew -- demo

# Show the gates that a repository's last commits would have met
replay-gates git_dir commits="200" check="make test":
    cargo run --quiet -p subcrew-worktree-manager --example replay_gates -- {{ quote(git_dir) }} {{ quote(commits) }} {{ quote(check) }}

# Start the topology of deploy/compose.yaml as plain processes, until Ctrl-C
cluster folder="target/cluster":
    cargo build --bin subcrew
    PATH="$PWD/target/debug:$PWD/target/tools/bin:$PATH" deploy/cluster.sh {{ quote(folder) }}

# Simulate the rules under faults, for a range of seeds; a single seed prints its log
simulate seeds="0..100000":
    SUBCREW_SEEDS={{ quote(seeds) }} cargo test --release -p subcrew-domain --test simulation \
        --config profile.release.package.subcrew-domain.overflow-checks=true -- --nocapture

# Plant bugs in a copy of the rules, one at a time, and see that the simulation catches each
plant-bugs:
    services/lib/domain/tests/simulation/plant-bugs.sh

# Strike a cluster with FAULTS faults in a round for each seed; needs root, and tests/run.sh's tools
faults seeds="1..10" faults="60":
    cargo build --workspace --bin subcrew --bin subcrew-faults
    target/debug/subcrew-faults {{ quote(seeds) }} {{ quote(faults) }} target/faults

# Cut the power CUTS times in a round for each seed, in local mode (KIND local-cuts) or in a cluster (cuts); needs root
power-cuts kind="local-cuts" seeds="1..31" cuts="10":
    cargo build --workspace --bin subcrew --bin subcrew-faults
    target/debug/subcrew-faults {{ quote(seeds) }} {{ quote(cuts) }} target/faults {{ quote(kind) }}

# Measure time and memory for plans of 2,000 and 20,000 tasks in each format
bench-plans:
    cargo run --release -p subcrew-plan --example bench

# Fuzz each plan format's reader for SECONDS, with overflow checks on
fuzz-plans seconds="600" seed="1":
    for format in markdown phases speckit kiro openspec gsd cursor taskmaster ralph beads backlog slices checklist; do \
        cargo run -p subcrew-plan --example fuzz -- "$format" {{ quote(seconds) }} {{ quote(seed) }} || exit; \
    done

# Fuzz the reader of agents' replies for SECONDS, with overflow checks on
fuzz-replies seconds="600" seed="1000":
    SUBCREW_FUZZ_SECONDS={{ quote(seconds) }} SUBCREW_FUZZ_SEED={{ quote(seed) }} \
        cargo test --workspace --test domain random_replies::fuzz -- --ignored --nocapture

# Put the whole set of `subcrew eval` through its checks, and see that the evidence flags the right changes
eval-set:
    tests/test.sh --run-ignored only -E 'test(/^eval::/)'

# Save pictures of the web board's views in DIR; docs/board.png is the top of board.png
screenshots dir:
    tests/board/check.sh
    SCREENSHOTS={{ quote(absolute_path(dir)) }} just test board::

# Take the web board's main path in Firefox, through nginx with TLS
test-firefox:
    deploy/install-missing.sh firefox-esr openssl
    test -x target/tools/nginx/sbin/nginx || micromamba create -qy -p target/tools/nginx -c conda-forge nginx
    mkdir -p target/tools/bin && ln -sf ../nginx/sbin/nginx target/tools/bin/nginx
    tests/board/check.sh
    tests/test.sh --profile all --run-ignored only board::firefox

# Rewrite docs/reference.md from the command line's definition
reference:
    SUBCREW_WRITE_REFERENCE=1 cargo test -p subcrew reference

# Test the limits that take too long, or too much memory, to reach in CI
largest:
    cargo build --bin subcrew
    cargo test -p subcrew-tests --test e2e limits:: -- --ignored
    cargo test -p subcrew-domain --test domain sizes:: -- --ignored

# Add a sample of what this build stores to tests/stored/
store-sample:
    cargo build --bin subcrew
    cargo test -p subcrew-tests --test e2e stored::write -- --ignored

# Build both images, from PROGRAM if one is given, and run plans in them
images program="":
    deploy/images.sh {{ quote(program) }}
    tests/images.sh

# Build a Debian package in target/
deb:
    deploy/deb.sh
