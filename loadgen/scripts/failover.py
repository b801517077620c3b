#!/usr/bin/env python3
"""Times a cluster's recovery under load, and shows that a mirror which is only slow stays.

It pauses a game server, kills another, and stops the leading matchmaker with SIGTERM. It fails if a
match is harmed, or if the paused server's mirrors are removed."""

import argparse
import json
import signal
import sys
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from servers import Cluster, Server

UNHARMED = ["desyncs==0", "matches.aborted==0", "matches.finished>0"]
MODES = [
    "modes.long.matching={team_size=5,window=3000,max_window=3000}",
    "modes.long.placement=mirror",
    "modes.long.match_length=25s",
    "modes.short.matching={team_size=1,window=3000,max_window=3000}",
    "modes.short.match_length=1s",
]


def times(servers: list[Server], message: str, since: float) -> list[float]:
    """Gives the seconds from `since` to each later line that has this message."""
    lines = (line for it in servers for line in it.log.read_text().split("\n")[:-1])
    entries = (json.loads(line) for line in lines if f'"message":"{message}"' in line)
    stamps = (datetime.fromisoformat(it["timestamp"]).timestamp() - since for it in entries)
    return sorted(it for it in stamps if it > 0)


def lose_mirrors(programs: Path, players: int) -> list[str]:
    """Gives what went wrong."""
    with Cluster(programs, *MODES) as cluster:
        cluster.start("25s")
        leader, (slow, killed, _) = [cluster.servers[1]], cluster.game_servers
        flags = ["--mode=long", f"--players={players}", "--ramp=2s", "--duration=35s"]
        thresholds = (f"--threshold={it}" for it in UNHARMED)
        load = cluster.load("play", *flags, *thresholds, "--json=play.json")
        time.sleep(8)
        paused_at = time.time()
        slow.process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        slow.process.send_signal(signal.SIGCONT)
        time.sleep(5)
        wrongly = times(leader, "a mirror is removed", paused_at)
        print(f"a server paused for 1.5 s: {len(wrongly)} mirrors removed")

        killed_at = time.time()
        killed.process.kill()
        status = load.wait(timeout=60)
        removed = times(leader, "a mirror is removed", killed_at)
        back = times(leader, "a player has moved", killed_at)
        pauses = json.loads((cluster.folder / "play.json").read_text())["pause_ms"]
        print(f"a server killed: {len(removed)} mirrors removed within {removed[-1]:.2f} s")
        print(f"  {len(back)} players seated elsewhere within {back[-1]:.2f} s")
        print(f"  the longest pause that one of them saw: {pauses['max'] / 1000:.2f} s")
        return ["a slow mirror was removed"] * bool(wrongly) + [cluster.summary("play")] * bool(
            status
        )


def stop_leader(programs: Path, players: int) -> list[str]:
    with Cluster(programs, *MODES) as cluster:
        cluster.start("1s")
        both = [cluster.servers[1], cluster.serve("standby", "matchmaker", "--match-length=1s")]
        flags = ["--mode=short", f"--players={players}", "--ramp=2s", "--duration=12s"]
        load = cluster.load("play", *flags, *(f"--threshold={it}" for it in UNHARMED))
        time.sleep(7)
        stopped_at = time.time()
        both[0].process.terminate()
        status = load.wait(timeout=60)
        print(
            f"the leader stopped: the standby leads after {times(both, 'leading', stopped_at)[0]:.2f} s"
        )
        formed = [it - 4 for it in times(both, "match formed", stopped_at - 4) if it < 8]
        before = max(late - early for early, late in pairwise(formed) if late < 0)
        after = max(late - early for early, late in pairwise(formed) if late >= 0)
        print(
            f"  the longest time between two matches: {after:.2f} s, against {before:.2f} s before"
        )
        return [cluster.summary("play")] * bool(status)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("target/release"))
    parser.add_argument("--players", type=int, default=200)
    args = parser.parse_args()
    faults = lose_mirrors(args.programs, args.players) + stop_leader(args.programs, args.players)
    print(*faults, sep="\n", end="\n" * bool(faults), file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
