"""Writes the large cluster with its pods, as `kubectl get -o json` would."""

import json
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

from . import objects, reviews
from .client import Json

# One workload in each namespace, which makes 30 pods on each node.
REPLICAS = 15

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
# Every other workload has a rule about its own pods. A pool has fewer nodes than REPLICAS, so anti-affinity also
# leaves replacements with no node, which are the ones that the commands try again.
PEER_RULES = (None, ("apart", HOSTNAME), None, ("spread", ZONE), None, ("apart", HOSTNAME), None, ("spread", HOSTNAME))
PeerRule = tuple[str, str] | None


def offending_namespaces(tenants: int) -> set[str]:
    """Their pods have a keyless toleration. All other pods are in order."""
    return {objects.namespace_name(tenant) for tenant in range(0, tenants, 10)}


def _peer_rule(tenant: int, index: int) -> PeerRule:
    return PEER_RULES[(tenant * objects.NAMESPACES_EACH + index) % len(PEER_RULES)]


def _with_peer_rule(pod: Json, owner: str, rule: PeerRule) -> Json:
    if rule is None:
        return pod
    kind, key = rule
    term = {"labelSelector": {"matchLabels": {"app": owner}}, "topologyKey": key}
    more: Json
    if kind == "apart":
        more = {"affinity": pod["spec"]["affinity"] | {"podAntiAffinity": {reviews.REQUIRED: [term]}}}
    else:
        more = {"topologySpreadConstraints": [{**term, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}
    return pod | {"spec": pod["spec"] | more}


def _indented(item: Json) -> str:
    return textwrap.indent(json.dumps(item, indent=4, sort_keys=True), " " * 8)


def _pods(tenants: int, replicas: int) -> Iterator[str]:
    # Python indents JSON so slowly that each pod is filled in from a template.
    pod = objects.running_pod(
        name="%(name)s", owner="%(owner)s", namespace="%(namespace)s", node="%(node)s", pool="%(pool)s"
    )
    pod["metadata"]["uid"] = "%(uid)s"
    templates = {
        (is_offending, rule): _indented(_with_peer_rule(each, "%(owner)s", rule))
        for is_offending, each in ((False, pod), (True, reviews.with_tolerations(pod, [reviews.KEYLESS])))
        for rule in PEER_RULES
    }
    offenders = offending_namespaces(tenants)
    for tenant in range(tenants):
        for index in range(objects.NAMESPACES_EACH):
            namespace, owner = objects.namespace_name(tenant, index), f"shop{tenant}-{index}"
            template = templates[namespace in offenders, _peer_rule(tenant, index)]
            workload = {"owner": owner, "namespace": namespace, "pool": objects.tenant_name(tenant)}
            for replica in range(replicas):
                name = f"{owner}-699f5fbdf7-{replica:05}"
                node = objects.node_name(tenant * objects.NODES_EACH + replica % objects.NODES_EACH)
                yield template % (workload | {"name": name, "uid": objects.uid(name), "node": node})


def _workloads(tenants: int, replicas: int) -> Iterator[Json]:
    offenders = offending_namespaces(tenants)
    for tenant in range(tenants):
        for index in range(objects.NAMESPACES_EACH):
            namespace, owner = objects.namespace_name(tenant, index), f"shop{tenant}-{index}"
            pod = _with_peer_rule(reviews.submitted_pod(namespace), owner, _peer_rule(tenant, index))
            pod["metadata"]["labels"] |= {"app": owner, "app.kubernetes.io/name": owner}
            if namespace in offenders:
                pod = reviews.with_tolerations(pod, [reviews.KEYLESS])
            template = {"metadata": {"labels": pod["metadata"]["labels"]}, "spec": pod["spec"]}
            owned = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": owner}]}
            for kind, name, more in (("Deployment", owner, {}), ("ReplicaSet", f"{owner}-699f5fbdf7", owned)):
                metadata = {"name": name, "namespace": namespace} | more
                spec = {"replicas": replicas, "template": template}
                yield {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec}


def write_regrants(path: Path, tenants: int) -> None:
    """Policies that send every other tenant to its neighbour's pool, so that half of all pods are misplaced."""
    policies = [
        objects.policy(objects.tenant_name(tenant - 1), {"namespaces": [f"{objects.tenant_name(tenant)}-*"]})
        for tenant in range(1, tenants, 2)
    ]
    for number, policy in enumerate(policies):
        policy["metadata"]["name"] = f"moved-{number}"
        policy["spec"]["precedence"] = 1
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": policies}))


def _items(tenants: int, replicas: int) -> Iterator[str]:
    yield from map(_indented, objects.tenancy(tenants))
    yield from (_indented(objects.node(number)) for number in range(tenants * objects.NODES_EACH))
    yield from map(json.dumps, _workloads(tenants, replicas))
    yield from _pods(tenants, replicas)


def write(path: Path, tenants: int, replicas: int = REPLICAS) -> None:
    with path.open("w", buffering=1 << 20) as file:
        file.write('{\n    "apiVersion": "v1",\n    "items": [')
        for index, item in enumerate(_items(tenants, replicas)):
            file.writelines((",\n" if index else "\n", item))
        file.write('\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n')
        # Otherwise the kernel writes it out during the measurement.
        file.flush()
        os.fsync(file.fileno())
