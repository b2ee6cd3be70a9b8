# shellcheck shell=bash disable=SC2154
# What an installation must survive. Each check starts from where the one before ends.

max_image_bytes=28000000
release=(usher "$repo/charts/usher" --namespace usher-system --values "$here/values.yaml")

in_usher() { kubectl --namespace usher-system "$@"; }

in_team() { kubectl --namespace team-a "$@"; }

quietly() { "$@" >>"$logs/checks.log"; }

check_image() {
    heading "The image"
    local bytes
    bytes=$(stat --format %s images/usher.tar)
    figure "size, uncompressed" "$(numfmt --to si --format %.1f --suffix B "$bytes")"
    ((bytes < max_image_bytes)) || die "the image is over $max_image_bytes bytes"
}

check_placing_and_denying() {
    heading "1. One pod is placed and another denied"
    quietly kubectl label node "$node_name" dedicated=team-a
    quietly kubectl taint node "$node_name" dedicated=team-a:NoSchedule
    quietly kubectl create namespace team-a
    quietly kubectl create namespace usher-system
    quietly kubectl label namespace usher-system pod-security.kubernetes.io/enforce=restricted
    quietly helm install "${release[@]}" --wait --timeout 2m

    quietly kubectl apply --filename "$here/placement.yaml"
    quietly kubectl wait --for condition=Ready --filename "$here/placement.yaml" --timeout 30s
    wait_for 30 "the policy to take effect" batch_is_placed

    run_placed_pod placed '.metadata.finalizers = ["kube-usher.io/test"]'
    figure "plain pod" "placed, and running on the tainted node"
    expect_denial '[broad-toleration]' '.spec.tolerations = [{operator: "Exists"}]'
    figure "pod that tolerates everything" "denied: broad-toleration"
}

check_changes_under_load() {
    heading "2. No pod fails or goes unplaced while Usher changes"
    under_load "rolling restart" replace_replicas in_usher rollout restart deployment/usher
    under_load "helm upgrade" replace_replicas \
        helm upgrade "${release[@]}" --set 'exemptNamespaces={monitoring}'
    under_load "leaf rotation" await_leaf_rotation
    figure "  serials before" "$(xargs <old-serials)"
    figure "  serials after" "$(xargs <new-serials)"
    under_load "CA rotation" await_ca_rotation
    figure "  CA before" "$(fingerprint old-ca.crt)"
    figure "  CA after" "$(fingerprint new-ca.crt)"
    run_placed_pod after-changes

    local restarts pid
    restarts=$(in_usher get pods --output json | jq '[.items[].status.containerStatuses[].restartCount] | add')
    ((restarts == 0)) || die "Usher's containers restarted $restarts times"
    for pid in $(pgrep --exact usher); do
        figure "memory of a replica" "$(awk '{ mib[$1] = $2 / 1024 } END {
            printf "%.1f MiB resident, %.1f MiB at most", mib["VmRSS:"], mib["VmHWM:"]
        }' "/proc/$pid/status")"
    done
}

check_outage() {
    heading "3. With every replica killed"
    wait_for 60 "standby to be ready" kubectl get validatingadmissionpolicybinding usher-standby
    # The cordon holds the replacements back, as a lack of nodes would.
    quietly kubectl cordon "$node_name"
    # The sandbox has its own process namespace, so these are the replicas alone.
    local replicas
    mapfile -t replicas < <(pgrep --exact usher)
    kill -KILL "${replicas[@]}"
    quietly in_usher delete pods --all --grace-period 0 --force 2>/dev/null
    wait_for 30 "Usher to exit" usher_is_gone

    local placement='.spec.nodeSelector = {dedicated: "team-a"} | .spec.tolerations = [
        {key: "dedicated", value: "team-a"}, {key: "node.kubernetes.io/unschedulable", operator: "Exists"}]'
    pod in-outage "$placement" | quietly in_team create --filename -
    quietly in_team wait --for condition=Ready pod/in-outage --timeout 60s
    figure "pod that carries its placement" "running on the tainted node"
    expect_denial '[usher-down]'
    figure "pod that needs placing" "denied: usher-down"
    expect_denial '[usher-down]' "$placement" default
    figure "the first pod, in another namespace" "denied: usher-down"
    pod system | quietly kubectl --namespace kube-system create --filename -
    figure "kube-system pod" admitted
    quietly in_team label pod placed outage=survived
    quietly in_team delete pod placed --wait=false
    quietly in_team patch pod placed --type merge --patch '{"metadata": {"finalizers": null}}'
    quietly in_team wait --for delete pod/placed --timeout 60s
    figure "label, deletion, finalizer removal" "went through"

    local started
    started=$(now_ms)
    quietly kubectl uncordon "$node_name"
    wait_for 120 "Usher to come back" pod_is_placed
    figure "from uncordon to a placed pod" "$(($(now_ms) - started)) ms"
    quietly in_usher rollout status deployment/usher --timeout 2m
    run_placed_pod after-outage
}

check_uninstall() {
    heading "4. helm uninstall leaves a working cluster, and the policies"
    quietly helm uninstall usher --namespace usher-system --wait --timeout 2m
    wait_for 60 "Usher to exit" usher_is_gone
    local left
    left=$(in_usher get mutatingwebhookconfigurations,validatingwebhookconfigurations,secrets --output name)
    [[ -z $left ]] || die "the uninstall left $left"

    wait_for 60 "the garbage collector" standby_is_gone

    pod after-uninstall '.spec.tolerations = [{operator: "Exists"}]' | quietly in_team create --filename -
    quietly in_team wait --for condition=Ready pod/after-uninstall --timeout 60s
    figure "tenant pod" running
    left=$(kubectl get --filename "$here/placement.yaml" --output name)
    figure kept "$(xargs <<<"$left")"
}

# run_placed_pod NAME [JQ]
run_placed_pod() {
    local verdict
    verdict=$(pod "$@" | in_team create --filename - --output json | jq --raw-output --from-file "$here/verdict.jq")
    [[ $verdict == placed ]] || die "pod $1 is $verdict"
    quietly in_team wait --for condition=Ready "pod/$1" --timeout 60s
}

pod_is_placed() {
    pod probe | in_team create --filename - --dry-run=server --output json |
        jq --raw-output --from-file "$here/verdict.jq" | grep --line-regexp placed
}

# expect_denial TEXT [JQ [NAMESPACE]]
expect_denial() {
    local answer
    if answer=$(pod denied "${2:-.}" | kubectl --namespace "${3:-team-a}" create --filename - 2>&1); then
        die "a pod that must be denied with $1 was admitted"
    fi
    [[ $answer == *"$1"* ]] || die "expected a denial with $1, but got: $answer"
}

# Runs a command that starts a rollout, and waits until the last old replica has exited.
replace_replicas() {
    local old
    mapfile -t old < <(in_usher get pods --output name)
    "$@"
    in_usher rollout status deployment/usher --timeout 2m
    in_usher wait --for delete "${old[@]}" --timeout 60s
}

# The binding and the NamespacePlacements go only with the CRD.
standby_is_gone() {
    [[ $(kubectl get validatingadmissionpolicies --output jsonpath='{.items[*].metadata.name}') == usher-namespaceplacements &&
        -z $(in_usher get leases --output name) ]]
}

usher_is_gone() { ! pgrep --exact usher; }
