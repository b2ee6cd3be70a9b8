# shellcheck shell=bash disable=SC2034
# Paths, addresses and helpers that the other files share.

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
repo=$(realpath "$here/../..")
logs=$repo/target/node/logs
build_cache=$repo/target/node/cache
# Exists only inside the sandbox, and is short enough to hold sockets.
work=/var/lib/usher-node

node_name=usher-node
node_ip=10.77.0.1
pod_range=10.77.0.0/24
service_range=10.78.0.0/24
kubernetes_service_ip=10.78.0.1
api_server=https://$node_ip:6443

die() {
    echo "error: $*" >&2
    exit 1
}

heading() { printf '\n== %s\n' "$*"; }

figure() { printf '   %-34s %s\n' "$1" "$2"; }

now_ms() { date +%s%3N; }

# wait_for SECONDS WHAT COMMAND...
wait_for() {
    local deadline=$((SECONDS + $1)) what=$2 output
    shift 2
    until output=$("$@" 2>&1); do
        ((SECONDS < deadline)) || die "gave up waiting for $what${output:+: $output}"
        sleep 0.5
    done
}
