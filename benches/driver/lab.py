"""What one suite owns: a temporary folder, a certificate, ports and processes. All end with it."""

import json
import os
import shutil
import socket
import ssl
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .processes import Process
from .report import BenchmarkError, progress

BENCHES = Path(__file__).resolve().parent.parent
SMALL_CLUSTER = BENCHES.parent / "tests/cases/cluster.yaml"
LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Settings:
    rounds: int = 5
    seconds: int = 2
    creations: int = 800
    size: float = 1
    soak_seconds: int = 600

    def __str__(self) -> str:
        return f"{self.rounds} rounds of {self.seconds} s, at {self.size:.0%} of the full size"


def tool(name: str) -> str:
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    if found := (assets and shutil.which(name, path=assets)) or shutil.which(name):
        return found
    raise BenchmarkError(f"{name} is neither on PATH nor in KUBEBUILDER_ASSETS")


class Lab(ExitStack):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self._processes: list[Process] = []
        self._ports: set[int] = set()

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="usher-bench-")))
        self.certificate, self.key = self.folder / "tls.crt", self.folder / "tls.key"
        try:
            self._make_certificate()
        except BaseException:
            self.close()
            raise
        self.tls = ssl.create_default_context(cafile=self.certificate)
        return self

    def _make_certificate(self) -> None:
        key = self.start("openssl", ["openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout"]).finish()
        self.key.write_text(key)
        # rustls takes no CA's certificate for a server's, and openssl's own configuration would make one.
        configuration = self.folder / "openssl.cnf"
        configuration.write_text("[req]\ndistinguished_name = name\n[name]\n")
        command = ["openssl", "req", "-x509", "-days=1", "-subj=/CN=bench", f"-addext=subjectAltName=IP:{LOOPBACK}"]
        files = [f"-config={configuration}", f"-key={self.key}", f"-out={self.certificate}"]
        self.start("openssl", [*command, *files]).finish()

    def start(self, name: str, command: list[str | Path]) -> Process:
        process = Process(name, command, self.folder)
        self.callback(process.stop)
        self._processes.append(process)
        return process

    def free_port(self) -> int:
        while True:
            with socket.socket() as probe:
                probe.bind((LOOPBACK, 0))
                port: int = probe.getsockname()[1]
            if port not in self._ports:
                self._ports.add(port)
                return port

    def write_json(self, name: str, value: object) -> Path:
        path = self.folder / name
        path.write_bytes(encode(value))
        return path

    def show_logs(self) -> None:
        for process in {process.name: process for process in self._processes}.values():
            if process.exit_status() != 0 and (words := process.last_words()):
                progress(f"the end of {process.name}'s log:\n{words}")


def encode(value: object) -> bytes:
    """Without spaces, as the API server writes it."""
    return json.dumps(value, separators=(",", ":")).encode()
