"""The reference review, and what the right answer to it is."""

import base64
import copy
import json
from typing import Any

from .client import Json
from .lab import BENCHES
from .report import expect

REFERENCE = BENCHES / "review.json"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
KEYLESS = {"operator": "Exists"}
_REVIEW: Json = json.loads(REFERENCE.read_bytes())


def reference_pod(namespace: str = "team-a") -> Json:
    pod: Json = copy.deepcopy(_REVIEW["request"]["object"])
    pod["metadata"]["namespace"] = namespace
    return pod


def submitted_pod(namespace: str) -> Json:
    """As a controller sends it to the API server."""
    pod = reference_pod(namespace)
    del pod["metadata"]["managedFields"]
    return pod


def review_of(pod: Json) -> Json:
    return _REVIEW | {"request": _REVIEW["request"] | {"namespace": pod["metadata"]["namespace"], "object": pod}}


def with_tolerations(pod: Json, tolerations: list[Json]) -> Json:
    return pod | {"spec": pod["spec"] | {"tolerations": pod["spec"]["tolerations"] + tolerations}}


def response_in(answer: Json) -> Json:
    response: Json = answer.get("response", {})
    expect(response.get("uid") == _REVIEW["request"]["uid"], f"the answer lacks the request's uid: {answer!s:.300}")
    return response


def patch_in(response: Json) -> list[Json]:
    expect(response["allowed"], f"the pod was denied: {response.get('status')!s:.300}")
    patch: list[Json] = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
    return patch


def patched(pod: Json, patch: list[Json]) -> Json:
    """The part of RFC 6902 that the sides use."""
    pod = copy.deepcopy(pod)
    for step in patch:
        expect(step["op"] in ("add", "replace", "remove"), f"a patch has the operation {step['op']}")
        *path, last = (part.replace("~1", "/").replace("~0", "~") for part in step["path"].split("/")[1:])
        parent: Any = pod
        for part in path:
            parent = parent[int(part) if isinstance(parent, list) else part]
        key: Any = (len(parent) if last == "-" else int(last)) if isinstance(parent, list) else last
        if step["op"] == "remove":
            del parent[key]
        elif step["op"] == "add" and isinstance(parent, list):
            parent.insert(key, step["value"])
        else:
            parent[key] = step["value"]
    return pod


def placement(pool: str | None) -> Json:
    """The reference pod's tolerations and affinity once it is in a pool, or in none."""
    spec = _REVIEW["request"]["object"]["spec"]
    toleration = [{"key": "dedicated", "operator": "Equal", "value": pool, "effect": "NoSchedule"}] if pool else []
    requirement = [{"key": "dedicated", "operator": "In", "values": [pool]}] if pool else []
    own_terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    terms = [{"matchExpressions": term["matchExpressions"] + requirement} for term in own_terms]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    return {"tolerations": spec["tolerations"] + toleration, "affinity": affinity}


def is_placed(pod: Json, pool: str | None) -> bool:
    return all(pod["spec"].get(field) == value for field, value in placement(pool).items())


def expect_placed(side: str, pod: Json, pool: str | None) -> None:
    found = {field: pod["spec"].get(field) for field in placement(pool)}
    expect(is_placed(pod, pool), f"{side} should have placed the pod in {pool or 'no pool'}, and gave {found}")
