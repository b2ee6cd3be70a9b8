"""The command line."""

import argparse
import dataclasses
import http.client
import os
import resource
import signal
import sys
import time

from .lab import Lab, Settings
from .report import BenchmarkError, Table, machine, progress
from .suites import (
    abuse,
    access,
    apiserver,
    audit,
    bindings,
    growth,
    hostile,
    scale,
    soak,
    standby,
    standby_scale,
    throughput,
)

MODULES = (throughput, apiserver, scale, standby, standby_scale, bindings, abuse, hostile, audit, growth, access, soak)
SUITES = {module.__name__.rpartition(".")[2].replace("_", "-"): module for module in MODULES}
QUICK = Settings(rounds=1, seconds=1, creations=50, size=0.05, soak_seconds=20)
EPILOG = """
environment:
  USHER_BINARY, FLOOR_BINARY  use these in place of a release build
  USHER_STATIC_BINARY         one more side for throughput, such as the image's binary
  KUBEBUILDER_ASSETS          a folder with etcd, kube-apiserver, kubectl, helm and opa
  TMPDIR                      where audit writes its dump, which takes 3 GB

Tables go to standard output, as Markdown. The targets are meant for the full size on a quiet machine.
Exit status: 0 every target met; 1 a target missed, or a suite failed; 2 could not start."""


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return number


def fraction(text: str) -> float:
    if not 0.02 <= (number := float(text)) <= 1:
        raise argparse.ArgumentTypeError("give 0.02 to 1")
    return number


def parse_arguments() -> tuple[list[str], Settings]:
    listing = "".join(f"  {name:<15}{module.__doc__}\n" for name, module in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="benches/run",
        description="Measure Usher beside its peers, on loopback.",
        epilog=f"suites:\n{listing}{EPILOG}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all but soak")
    parser.add_argument("--quick", action="store_true", help="short and small, to see that the suites work")
    for name, kind, meaning in [
        ("rounds", positive, "interleaved rounds of load"),
        ("seconds", positive, "the length of a round"),
        ("creations", positive, "pod creations for each side of apiserver"),
        ("size", fraction, "the share of the large cluster and of the large bodies, 0.02 to 1"),
        ("soak_seconds", positive, "the length of the soak"),
    ]:
        text = f"{meaning} (default: {getattr(Settings(), name)})"
        parser.add_argument("--" + name.replace("_", "-"), type=kind, metavar="N", help=text)
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if arguments.check_arguments:
        parser.exit()
    given = {field.name: value for field in dataclasses.fields(Settings) if (value := getattr(arguments, field.name))}
    settings = dataclasses.replace(QUICK if arguments.quick else Settings(), **given)
    return arguments.suites or [name for name in SUITES if name != "soak"], settings


def run_suite(name: str, settings: Settings) -> bool:
    progress(f"{name} starts")
    table, started = Table(), time.monotonic()
    try:
        with Lab(settings) as lab:
            try:
                SUITES[name].run(lab, table)
            except (BenchmarkError, OSError, http.client.HTTPException) as error:
                table.fail(str(error) if isinstance(error, BenchmarkError) else repr(error))
                lab.show_logs()
    finally:
        print(f"## {name} ({time.monotonic() - started:.0f} s)\n\n{table.render()}\n", flush=True)
    return table.is_met


def main() -> int:
    names, settings = parse_arguments()
    for variable in ("USHER_BINARY", "FLOOR_BINARY", "USHER_STATIC_BINARY"):
        if (path := os.environ.get(variable)) and not os.access(path, os.X_OK):
            progress(f"{variable} names {path}, which is not an executable file")
            return 2
    # Leaving by an exception is what ends the servers and removes their files.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))

    print(f"{machine()}; {settings}.\n", flush=True)
    failed = [name for name in names if not run_suite(name, settings)]
    print(f"Missed or failed: {', '.join(failed)}." if failed else "Every target is met.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
