# shellcheck shell=bash
# Finds the programs that tests and benchmarks run, and installs those that are missing.

tools_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools
kubernetes_version=${KUBERNETES_VERSION:-1.34.3}

# Prints the conda-forge package that holds a program.
package_of() {
    case $1 in
    kubectl) echo "kubernetes-client=$kubernetes_version" ;;
    kube-*) echo "kubernetes-server=$kubernetes_version" ;;
    helm) echo kubernetes-helm ;;
    tsc) echo typescript ;;
    *) echo "$1" ;;
    esac
}

# Puts each named program on PATH: from KUBEBUILDER_ASSETS, PATH itself, or conda-forge.
ensure_tools() {
    local program package installer prefix extras
    [[ -z ${KUBEBUILDER_ASSETS:-} ]] || PATH=$(cd "$KUBEBUILDER_ASSETS" && pwd):$PATH
    installer=$(command -v micromamba || command -v mamba || command -v conda || true)
    for program in "$@"; do
        command -v "$program" >/dev/null && continue
        package=$(package_of "$program")
        prefix=$tools_dir/${package/=/-}
        if [[ ! -x $prefix/bin/$program ]]; then
            [[ -n $installer ]] || return 1
            # The package leaves out what Firefox needs even with no screen.
            extras=()
            [[ $program != firefox ]] || extras=(gtk3 alsa-lib dbus fonts-conda-forge)
            echo "Installing $package into $prefix" >&2
            "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" ${extras[@]+"${extras[@]}"} >&2 || return 1
        fi
        PATH=$PATH:$prefix/bin
    done
    export PATH
}

# conda-forge's prometheus lacks promtool, so it is unpacked from the system's packages. That needs no root.
ensure_promtool() {
    local prefix=$tools_dir/promtool
    local apt=(apt-get -qq -o "Dir::State::Lists=$prefix/lists" -o "Dir::Cache=$prefix/cache" -o APT::Sandbox::User=root)
    PATH=$PATH:$prefix/usr/bin
    ! command -v promtool >/dev/null || return 0
    mkdir -p "$prefix"/{lists/partial,cache}
    (
        cd "$prefix" && "${apt[@]}" update &&
            { "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus; } &&
            dpkg-deb --extract ./*.deb . && rm -r ./*.deb lists cache
    )
}

