# shellcheck shell=bash disable=SC2154
# Builds the images with no registry, and leaves each as an archive in $work/images.

build_images() {
    heading "Building the images (log: $logs/images.log)"
    mkdir -p "$work/images" "$build_cache"
    # Otherwise buildah leaves a lock file in /etc/cni.
    printf '[network]\nnetwork_config_dir = "%s"\n' "$work/buildah-networks" >"$work/containers.conf"
    {
        gcc -Os -static -s -o "$work/pause" "$here/pause.c"
        wrap_binary pause "$work/pause"
        if [[ -n ${USHER_BINARY:-} ]]; then
            wrap_binary usher "$USHER_BINARY"
        else
            make_builder
            build_dockerfile
        fi
        local name
        for name in pause usher; do
            buildah push "localhost/$name:test" "docker-archive:$work/images/$name.tar:localhost/$name:test"
        done
    } >"$logs/images.log" 2>&1
}

# buildah keeps the Dockerfile's cache mount under TMPDIR, which is how it outlives the sandbox.
buildah() {
    CONTAINERS_CONF=$work/containers.conf TMPDIR=$build_cache \
        command buildah --root "$work/buildah" --runroot /run/buildah --storage-driver overlay "$@"
}

# wrap_binary NAME FILE: an image like the Dockerfile's last stage.
wrap_binary() {
    local container
    container=$(buildah from scratch)
    buildah copy --chmod 755 "$container" "$2" "/$1"
    buildah config --user 65532:65532 --entrypoint "[\"/$1\"]" "$container"
    buildah commit --rm "$container" "localhost/$1:test"
}

# An empty frame, into which build_dockerfile mounts this machine's compilers.
make_builder() {
    local container root folder
    container=$(buildah from scratch)
    root=$(buildah mount "$container")
    mkdir -p "$root"/{cargo/registry,etc/alternatives,rust,tmp,usr}
    for folder in bin lib lib64; do ln -s "usr/$folder" "$root/$folder"; done
    buildah config --env PATH=/rust/bin:/usr/bin --env CARGO_HOME=/cargo \
        --env CARGO_NET_OFFLINE=true "$container"
    buildah commit --rm "$container" localhost/builder:test
}

build_dockerfile() {
    buildah build --pull-never --network none \
        --build-arg BUILDER=localhost/builder:test \
        --volume /usr:/usr:ro \
        --volume /etc/alternatives:/etc/alternatives:ro \
        --volume "$(rustc --print sysroot):/rust:ro" \
        --volume "${CARGO_HOME:-$HOME/.cargo}/registry:/cargo/registry:O" \
        --tag localhost/usher:test "$repo"
}
