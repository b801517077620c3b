#!/usr/bin/env python3
"""Sends ten times as many players as a cluster has seats and places for, while matches run.

It prints what each server uses as the crowd comes, and fails if a match is harmed, a server goes
past its capacity or its queue's length, the crowd is not shed with a clear refusal, or a share does
not return."""

import argparse
import json
import sys
import time
from pathlib import Path

from servers import Cluster, wait_for

SERVERS = 3
UNHARMED = ["errors==0", "desyncs==0", "matches.aborted==0", "matches.finished>0"]


def overload(cluster: Cluster, seats: int, places: int) -> list[str]:
    """Gives what went wrong."""
    thresholds = [f"--threshold={it}" for it in UNHARMED]
    timing = ["--ramp", "2s", "--duration", "45s"]
    residents = cluster.load("residents", "--players", str(SERVERS * seats), *timing, *thresholds)
    time.sleep(5)
    size = str(10 * SERVERS * (seats + places))
    timing = ["--ramp", "10s", "--duration", "35s", "--json", "crowd.json"]
    crowd, began = cluster.load("crowd", "--idle", "--players", size, *timing), time.monotonic()

    faults = []
    print("       ", *(f"{server.name:>18}" for server in cluster.servers))
    while crowd.poll() is None and (elapsed := time.monotonic() - began) < 60:
        row = ("{:5.0f} MiB {:5.0f} fd".format(*it[::2]) for it in cluster.usage().values())
        loads = cluster.loads()
        print(f"{elapsed:4.0f} s ", *row, f"  {sum(it['waiting'] for it in loads)} waiting")
        if any(it["used"] > seats or it["waiting"] > places for it in loads):
            faults.append(f"a server went past a limit: {loads}")
        time.sleep(3)

    if residents.wait(timeout=60):
        faults.append("the running matches were harmed")
    print("", cluster.summary("residents"), "", cluster.summary("crowd"), sep="\n")
    causes = json.loads((cluster.folder / "crowd.json").read_text())["errors_by_cause"]
    if list(causes) != ["connect: the queue is full"]:
        faults.append(f"the crowd should hear only that the queue is full, but heard {causes}")
    if not wait_for(cluster.is_empty, 90):
        faults.append(f"not all shares have returned: {cluster.loads()}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("target/release"))
    parser.add_argument("--seats", type=int, default=100, help="on each server")
    parser.add_argument("--places", type=int, default=200, help="in each server's queue")
    args = parser.parse_args()
    # The crowd comes back sooner than by default, so that a short run sees several of its waves.
    queue = [f"max_queue_length={args.places}", "retry_after=5s"]
    with Cluster(args.programs) as cluster:
        flags = (f"--set=game_server.queue.{it}" for it in queue)
        cluster.start("20s", "--capacity", str(args.seats), *flags)
        faults = overload(cluster, args.seats, args.places)
    print("", *(f"FAILED: {fault}" for fault in faults), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
