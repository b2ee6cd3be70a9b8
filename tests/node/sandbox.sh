# shellcheck shell=bash disable=SC2154
# Private namespaces in which a kubelet can run without changing the machine or reaching a network.

# Runs a command as the first process of a new sandbox, and removes the sandbox afterwards.
run_in_sandbox() {
    scratch=$(mktemp --directory --tmpdir=/tmp "$node_name.XXXXXX")
    cgroups=()
    sandbox_pid=
    trap remove_sandbox EXIT
    trap 'exit 130' INT TERM
    make_cgroups

    (
        for cgroup in "${cgroups[@]}"; do echo "$BASHPID" >"$cgroup/cgroup.procs"; done
        cd "$scratch" || exit
        exec unshare --cgroup --ipc --mount --net --pid --uts --mount-proc --fork --kill-child "$@"
    ) <&0 &
    sandbox_pid=$!

    local status=0
    wait "$sandbox_pid" || status=$?
    sandbox_pid=
    ((status == 0)) || echo "The logs are in $logs" >&2
    return "$status"
}

# Children of our own cgroups, so that the limits on this process hold for the node too.
make_cgroups() {
    local controllers path parent child
    while IFS=: read -r _ controllers path; do
        parent=$(hierarchy "$controllers")${path%/}
        child=$parent/$node_name-$$
        [[ -d $parent ]] || continue
        mkdir "$child"
        cgroups+=("$child")
        if [[ $controllers == cpuset ]]; then
            cat "$parent/cpuset.cpus" >"$child/cpuset.cpus"
            cat "$parent/cpuset.mems" >"$child/cpuset.mems"
        fi
    done </proc/self/cgroup
}

# Where the hierarchy with these controllers, as /proc/self/cgroup spells them, is mounted.
hierarchy() {
    local name=${1#name=}
    echo "/sys/fs/cgroup/${name:-unified}"
}

remove_sandbox() {
    if [[ -n $sandbox_pid ]]; then
        { kill -KILL "$sandbox_pid" && wait "$sandbox_pid"; } 2>/dev/null || true
    fi
    local cgroup
    for cgroup in "${cgroups[@]}"; do
        wait_for 30 "$cgroup to empty" find "$cgroup" -type d -delete
    done
    rm -rf --one-file-system "$scratch"
}

# Runs inside, from the scratch folder.
furnish_sandbox() {
    # The kubelet needs shared mounts. unshare has already cut them off from the machine's.
    mount --make-rshared /
    echo "$node_name" >/proc/sys/kernel/hostname
    cover_system_folders
    mount_own_cgroups
    shield_kernel_settings
    make_network
}

# The node's programs write to fixed paths under these.
cover_system_folders() {
    local folder
    for folder in /var/{cache,lib,log,tmp}; do
        mkdir -p "./$folder"
        mount --bind "./$folder" "$folder"
    done
    touch resolv.conf
    mount --bind resolv.conf /etc/resolv.conf
    mount -t tmpfs tmpfs /run
    unset TMPDIR
    mkdir "$work"
    cd "$work" || exit
}

# Mounted afresh, each hierarchy shows only the sandbox's part.
mount_own_cgroups() {
    local controllers folder
    umount --recursive /sys
    mount -t sysfs -o ro sysfs /sys
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
        folder=$(hierarchy "$controllers")
        mkdir "$folder"
        if [[ -z $controllers ]]; then
            mount -t cgroup2 cgroup2 "$folder"
        else
            mount -t cgroup -o "${controllers/#name=/none,name=}" cgroup "$folder"
        fi
    done </proc/self/cgroup
}

# These settings belong to the whole machine. The kubelet insists on certain values, so it reads
# them from plain files, and can write none.
shield_kernel_settings() {
    local folder setting value
    for folder in /proc/sys/{fs,kernel,vm}; do
        mount --bind -o ro "$folder" "$folder"
    done
    while read -r setting value; do
        echo "$value" >"/run/${setting//\//.}"
        mount --bind "/run/${setting//\//.}" "/proc/sys/$setting"
    done <<END
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
END
}

# One bridge is both the node's address and the pods' gateway. Its hardware address is fixed,
# or it would change as pods come and go. There is no default route.
make_network() {
    ip -batch - <<END
link set lo up
link add cni0 address 02:00:0a:4d:00:01 type bridge
address add $node_ip/24 dev cni0
link set cni0 up
route add $service_range dev cni0
END
    # A proxy of the caller's cannot be reached from here.
    export NO_PROXY='*' no_proxy='*'
    unset HTTP_PROXY HTTPS_PROXY http_proxy https_proxy
}
