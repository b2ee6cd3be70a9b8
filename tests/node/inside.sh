#!/usr/bin/env bash
# The first process of the sandbox. When it ends, the kernel ends all the others.
set -euo pipefail
shopt -s inherit_errexit

# shellcheck source-path=SCRIPTDIR
{
    source "$(dirname "$(realpath "$0")")/common.sh"
    source "$here/sandbox.sh"
    source "$here/images.sh"
    source "$here/cluster.sh"
    source "$here/stream.sh"
    source "$here/certificates.sh"
    source "$here/checks.sh"
}

(($$ == 1)) || die "start this through tests/node/run"
furnish_sandbox
build_images
start_cluster

if (($#)); then
    cd "$repo"
    "$@"
    exit
fi

trap 'save_cluster_state' EXIT
check_image
check_placing_and_denying
check_changes_under_load
check_outage
check_uninstall
heading "All checks passed"
