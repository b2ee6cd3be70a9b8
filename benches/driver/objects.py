"""The large cluster. Each tenant has a pool, a policy, ten namespaces and five nodes."""

import hashlib
import uuid
from collections.abc import Iterator

from . import reviews
from .client import Json

API_VERSION = "kube-usher.io/v1alpha1"
NAMESPACES_EACH = 10
NODES_EACH = 5
CREATED = "2025-01-01T00:00:00Z"


def tenants_at(size: float) -> int:
    return round(1000 * size)


def tenant_name(tenant: int) -> str:
    return f"tenant-{tenant:04}"


def namespace_name(tenant: int, index: int = 0) -> str:
    return f"{tenant_name(tenant)}-app{index}"


def node_name(number: int) -> str:
    return f"node-{number:05}.compute.example.com"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def uid(text: str) -> str:
    return str(uuid.UUID(digest(text)[:32]))


def namespace(name: str, labels: dict[str, str]) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def taint(pool_name: str) -> Json:
    return {"key": "dedicated", "value": pool_name, "effect": "NoSchedule"}


def pool(name: str) -> Json:
    spec = {"taints": [taint(name)], "nodeSelector": {"matchLabels": {"dedicated": name}}}
    return {"apiVersion": API_VERSION, "kind": "PlacementPool", "metadata": {"name": name}, "spec": spec}


def policy(name: str, match: Json) -> Json:
    spec = {"match": match, "pools": [{"name": name}]}
    return {"apiVersion": API_VERSION, "kind": "PlacementPolicy", "metadata": {"name": name}, "spec": spec}


def tenancy(tenants: int) -> Iterator[Json]:
    """Pools, policies and namespaces. Policies match by label, pattern and name in turn."""
    for tenant in range(tenants):
        name = tenant_name(tenant)
        namespaces = [namespace_name(tenant, index) for index in range(NAMESPACES_EACH)]
        matches: list[Json] = [
            {"namespaceSelector": {"matchLabels": {"tenant": name}}},
            {"namespaces": [f"{name}-*"]},
            {"namespaces": namespaces},
        ]
        yield pool(name)
        yield policy(name, matches[tenant % len(matches)])
        for each in namespaces:
            labels = {"tenant": name, "environment": "production", "pod-security.kubernetes.io/warn": "restricted"}
            yield namespace(each, labels | {"kubernetes.io/metadata.name": each})


def node_conditions(heartbeat: str) -> list[Json]:
    times = {"lastHeartbeatTime": heartbeat, "lastTransitionTime": CREATED}
    return [
        {"type": kind, "status": status, "reason": reason, "message": message} | times
        for kind, status, reason, message in [
            ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
            ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
            ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
            ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
        ]
    ]


_IMAGES = [
    {"names": [f"{image}@sha256:{digest(image)}", f"{image}:1.4.2"], "sizeBytes": 123_456_789}
    for image in (f"example.com/platform/service-{index}" for index in range(30))
]


def node(number: int) -> Json:
    name, pool_name, zone = node_name(number), tenant_name(number // NODES_EACH), "ab"[number % 2]
    labels = {
        "dedicated": pool_name,
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/instance-type": "general-16",
        "beta.kubernetes.io/os": "linux",
        "example.com/capacity-type": "on-demand",
        "example.com/node-group": pool_name,
        "example.com/node-image": "linux-2025-01-01",
        "failure-domain.beta.kubernetes.io/region": "east",
        "failure-domain.beta.kubernetes.io/zone": zone,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "general-16",
        "topology.csi.example.com/zone": zone,
        "topology.kubernetes.io/region": "east",
        "topology.kubernetes.io/zone": zone,
    }
    annotations = {
        "csi.volume.kubernetes.io/nodeid": f'{{"disk.csi.example.com":"{uid(name)}"}}',
        "node.alpha.kubernetes.io/ttl": "300",
        "volumes.kubernetes.io/controller-managed-attach-detach": "true",
    }
    capacity = {"cpu": "48", "ephemeral-storage": "100Gi", "hugepages-2Mi": "0", "memory": "192Gi", "pods": "110"}
    status = {
        "addresses": [{"type": "Hostname", "address": name}, {"type": "InternalDNS", "address": name}],
        "allocatable": capacity | {"cpu": "47810m", "memory": "187Gi"},
        "capacity": capacity,
        "conditions": node_conditions(CREATED),
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "images": _IMAGES,
        "nodeInfo": {
            "architecture": "amd64",
            "bootID": uid(f"boot of {name}"),
            "containerRuntimeVersion": "containerd://2.1.4",
            "kernelVersion": "6.12.40",
            "kubeletVersion": "v1.34.3",
            "machineID": digest(name)[:32],
            "operatingSystem": "linux",
            "osImage": "Linux",
            "systemUUID": uid(name),
        },
    }
    metadata = {"name": name, "labels": labels, "annotations": annotations}
    spec = {"providerID": f"example://{zone}/{uid(name)}", "taints": [taint(pool_name)]}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def running_pod(*, name: str, owner: str, namespace: str, node: str, pool: str) -> Json:
    """The reference pod, placed and started."""
    pod = reviews.submitted_pod(namespace)
    pod["metadata"] |= {"name": name, "generateName": f"{owner}-699f5fbdf7-", "creationTimestamp": CREATED}
    pod["metadata"] |= {"uid": uid(name), "resourceVersion": "123456789"}
    pod["metadata"]["ownerReferences"][0]["name"] = f"{owner}-699f5fbdf7"
    pod["metadata"]["labels"] |= {"app": owner, "app.kubernetes.io/name": owner}
    pod["spec"] |= reviews.placement(pool) | {"nodeName": node}
    conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
    pod["status"] = {
        "conditions": [
            {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": CREATED}
            for kind in conditions
        ],
        "containerStatuses": [
            {
                "containerID": f"containerd://{digest(container['name'])}",
                "image": container["image"],
                "imageID": f"{container['image']}@sha256:{digest(container['image'])}",
                "lastState": {},
                "name": container["name"],
                "ready": True,
                "restartCount": 0,
                "started": True,
                "state": {"running": {"startedAt": CREATED}},
            }
            for container in pod["spec"]["containers"]
        ],
        "hostIP": "192.0.2.1",
        "hostIPs": [{"ip": "192.0.2.1"}],
        "phase": "Running",
        "podIP": "198.51.100.1",
        "podIPs": [{"ip": "198.51.100.1"}],
        "qosClass": "Burstable",
        "startTime": CREATED,
    }
    return pod
