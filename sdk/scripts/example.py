"""Has two players of one SDK finish a match. Usage: example.py LANGUAGE GATEWAY_URL"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from programs import Program
from projects import RUNTIMES, build_player


def main(language: str, gateway: str) -> int:
    runtime = next(it for it in RUNTIMES.values() if it.language == language)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        command = [*build_player(runtime, Path(folder)), gateway, "passthrough-1v1"]
        players = [stack.enter_context(Program(command, echo=name)) for name in ("ann", "bob")]
        return int(any(player.finish() != 0 for player in players))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"usage: sdk/{sys.argv[1]}/example GATEWAY_URL")
    sys.exit(main(*sys.argv[1:]))
