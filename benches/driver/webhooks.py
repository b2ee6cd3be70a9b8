"""The three servers: Usher, the floor and OPA."""

import os
from contextlib import closing
from pathlib import Path

from . import reviews
from .client import Client, Json
from .lab import BENCHES, LOOPBACK, Lab, encode, tool
from .processes import Process
from .report import expect


class Webhook:
    def __init__(self, lab: Lab, process: Process, port: int) -> None:
        self.process, self.port, self._tls = process, port, lab.tls

    def url(self, path: str) -> str:
        return f"https://{LOOPBACK}:{self.port}{path}"

    def connect(self) -> Client:
        return Client(self.port, self._tls)

    def wait_until_listening(self) -> None:
        with closing(self.connect()) as client:
            self.process.wait_for(lambda: client.status_of("/health"), "to listen")

    def ask(self, path: str, pod: Json) -> Json:
        with closing(self.connect()) as client:
            return reviews.response_in(client.send("POST", path, encode(reviews.review_of(pod))).json())

    def mutated(self, pod: Json, path: str = "/mutate") -> Json:
        return reviews.patched(pod, reviews.patch_in(self.ask(path, pod)))

    def expect_denial(self, path: str, pod: Json, reason: str) -> None:
        response = self.ask(path, pod)
        is_denied = not response["allowed"] and reason in response["status"]["message"]
        expect(is_denied, f"{self.process.name} should have denied a pod for {reason}, and gave {response!s:.300}")


def start_usher(lab: Lab, name: str, state: list[str], binary: str | None = None) -> Webhook:
    """Returns once it is ready."""
    port, admin_port = lab.free_port(), lab.free_port()
    addresses = [f"--listen={LOOPBACK}:{port}", f"--admin-listen={LOOPBACK}:{admin_port}", "--shutdown-delay=0"]
    certificate = [f"--tls-cert={lab.certificate}", f"--tls-key={lab.key}"]
    process = lab.start(name, [binary or os.environ["USHER_BINARY"], "serve", *addresses, *certificate, *state])
    with closing(Client(admin_port, None)) as admin:
        process.wait_for(lambda: admin.status_of("/readyz") == 200, "to be ready", 120)
    return Webhook(lab, process, port)


def check_usher(usher: Webhook, namespace: str = "team-a", pool: str = "team-a") -> Json:
    """Returns the reference pod as admitted."""
    pod = reviews.reference_pod(namespace)
    placed = usher.mutated(pod)
    reviews.expect_placed(usher.process.name, placed, pool)
    expect(not reviews.patch_in(usher.ask("/validate", placed)), "/validate gave a patch")
    usher.expect_denial("/validate", pod, "[not-placed]")
    usher.expect_denial("/validate", reviews.with_tolerations(placed, [reviews.KEYLESS]), "[broad-toleration]")
    return placed


def start_floor(lab: Lab, patch: list[Json] | None = None) -> Webhook:
    port = lab.free_port()
    command: list[str | Path] = [os.environ["FLOOR_BINARY"], f"{LOOPBACK}:{port}", lab.certificate, lab.key]
    if patch:
        command.append(lab.write_json("patch.json", patch))
    floor = Webhook(lab, lab.start("floor", command), port)
    floor.wait_until_listening()
    expect(
        reviews.patch_in(floor.ask("/mutate", reviews.reference_pod())) == (patch or []), "the floor's patch differs"
    )
    return floor


def start_opa(lab: Lab) -> Webhook:
    port = lab.free_port()
    flags = ["--server", f"--addr={LOOPBACK}:{port}", "--log-level=error", "--skip-version-check"]
    certificate = [f"--tls-cert-file={lab.certificate}", f"--tls-private-key-file={lab.key}"]
    command: list[str | Path] = [tool("opa"), "run", *flags, *certificate]
    opa = Webhook(lab, lab.start("opa", [*command, BENCHES / "baseline.rego", BENCHES / "data.json"]), port)
    opa.wait_until_listening()
    pod = reviews.reference_pod()
    reviews.expect_placed("OPA", opa.mutated(pod, "/"), "team-a")
    opa.expect_denial("/", reviews.with_tolerations(pod, [reviews.KEYLESS]), "keyless")
    return opa
