#!/usr/bin/env python3
"""Runs `loadgen` beside a cluster of one game server, and says what each of the two used.

Arguments that this script does not know go to `loadgen run`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def usage(process: subprocess.Popen[bytes]) -> tuple[int, str]:
    """Waits for a process, and gives its exit status and what it used."""
    _, status, used = os.wait4(process.pid, 0)
    seconds, mebibytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1024
    return os.waitstatus_to_exitcode(status), f"{seconds:.1f} CPU-s, {mebibytes:.0f} MiB at most"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--programs", type=Path, default=Path("target/release"))
    args, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        cluster = ["up", "--data-dir", folder, "--port", "0", "--servers", "1"]
        up = subprocess.Popen(
            [args.programs / "muster", *cluster, "--capacity", "1000000"],
            stdout=subprocess.PIPE,
            stderr=log,
        )
        try:
            ready = up.stdout.readline().decode().split() if up.stdout else []
            if not ready:
                sys.exit(Path(log.name).read_text())
            run = ["run", "--gateway", ready[1].removeprefix("gateway="), *flags]
            status, used = usage(subprocess.Popen([args.programs / "loadgen", *run]))
        finally:
            up.terminate()
        print(f"\nloadgen: {used}\ncluster: {usage(up)[1]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
