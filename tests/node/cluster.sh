# shellcheck shell=bash disable=SC2154
# Starts a control plane and one real node, and points kubectl and helm at them.

start_cluster() {
    heading "Starting the node"
    export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/kubectl
    export HELM_CACHE_HOME=$work/helm HELM_CONFIG_HOME=$work/helm HELM_DATA_HOME=$work/helm
    # These would win over KUBECONFIG.
    unset "${!HELM_KUBE@}"
    make_credentials >"$logs/credentials.log" 2>&1
    start_runtime
    start_control_plane
    start_node
    figure Kubernetes "$(kubelet --version)"
    figure Helm "$(helm version --short)"
}

daemon() { "$@" >"$logs/$1.log" 2>&1 </dev/null & }

# One administrator serves every component. Pods get their own tokens, under real RBAC.
make_credentials() {
    local new=(openssl req -x509 -days 1 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256)
    local signed=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE)
    "${new[@]}" -subj /CN=cluster -keyout ca.key -out ca.crt
    "${new[@]}" "${signed[@]}" -subj /O=system:masters/CN=admin -keyout admin.key -out admin.crt
    "${new[@]}" "${signed[@]}" -subj /CN=server -keyout server.key -out server.crt \
        -addext "subjectAltName=IP:$node_ip,IP:$kubernetes_service_ip,DNS:kubernetes.default.svc"
    openssl genrsa -out tokens.key 2048

    kubectl config set-cluster node --server "$api_server" --certificate-authority ca.crt
    kubectl config set-credentials admin --client-certificate admin.crt --client-key admin.key
    kubectl config set-context node --cluster node --user admin
    kubectl config use-context node
}

start_runtime() {
    mkdir cni
    jq --null-input --arg pods "$pod_range" --arg services "$service_range" '{
        cniVersion: "1.0.0",
        name: "pods",
        plugins: [{
            type: "bridge", bridge: "cni0", isGateway: true, hairpinMode: true,
            ipam: {type: "host-local", subnet: $pods, routes: [{dst: $services}]}
        }]
    }' >cni/pods.conflist
    cat >containerd.toml <<END
version = 2
# This plugin writes to /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:test"
disable_apparmor = true
# Lets pods start where root lacks CAP_SYS_RESOURCE.
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$work/cni" }
END
    daemon containerd --config containerd.toml

    local ctr=(ctr --address /run/containerd/containerd.sock --namespace k8s.io) archive
    wait_for 30 containerd "${ctr[@]}" version
    for archive in images/*.tar; do "${ctr[@]}" images import "$archive" >/dev/null; done
}

start_control_plane() {
    # In memory, so that a slow disk cannot fail a request.
    daemon etcd --data-dir /run/etcd
    daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 \
        --bind-address "$node_ip" --advertise-address "$node_ip" \
        --service-cluster-ip-range "$service_range" \
        --tls-cert-file server.crt --tls-private-key-file server.key \
        --client-ca-file ca.crt --authorization-mode RBAC \
        --service-account-issuer https://kubernetes.default.svc \
        --service-account-key-file tokens.key --service-account-signing-key-file tokens.key \
        --kubelet-client-certificate admin.crt --kubelet-client-key admin.key \
        --kubelet-certificate-authority ca.crt --kubelet-preferred-address-types InternalIP
    wait_for 120 "the API server" kubectl get --raw /readyz

    local alone=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
    daemon kube-scheduler "${alone[@]}"
    daemon kube-controller-manager "${alone[@]}" --use-service-account-credentials \
        --root-ca-file ca.crt --service-account-private-key-file tokens.key \
        --flex-volume-plugin-dir "$work/volume-plugins"
}

start_node() {
    daemon kubelet --config "$here/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$node_ip" \
        --tls-cert-file server.crt --tls-private-key-file server.key --client-ca-file ca.crt \
        --volume-plugin-dir "$work/volume-plugins"
    # The zeros and the switch keep kube-proxy away from settings of the whole machine.
    daemon kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr "$pod_range" --oom-score-adj 0 \
        --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
        --conntrack-tcp-timeout-close-wait 0 --iptables-localhost-nodeports=false
    wait_for 120 "the node" kubectl wait --for condition=Ready "node/$node_name" --timeout 5s
    wait_for 60 "the controllers" kubectl --namespace kube-system get serviceaccount default
}

save_cluster_state() {
    kubectl get pods,events --all-namespaces --output wide >"$logs/cluster.log" 2>&1 || true
    cp -r /var/log/pods "$logs/" || true
}
