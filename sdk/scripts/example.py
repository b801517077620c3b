"""Has two players of one SDK finish a match."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from programs import Program
from projects import RUNTIMES, build_player
from toolchains import ROOT

Start = Callable[..., Program]


def by_search(start: Start) -> list[Program]:
    return [start(name, "passthrough-1v1") for name in ("ann", "bob")]


def in_a_room(start: Start) -> list[Program]:
    host = start("ann")
    code = host.says(r"^code (\S+)")[1]
    spectator = start("cat", "watch", code)
    spectator.says("^joined")
    return [host, spectator, start("bob", "play", code)]


def main(language: str, arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(f"sdk/{language}/example", description=__doc__)
    parser.add_argument("gateway", metavar="GATEWAY_URL")
    parser.set_defaults(room=False)
    if language == "python":
        purpose = "meet in a room, play, and play a rematch, while a third watches"
        parser.add_argument("--room", action="store_true", help=purpose)
    options = parser.parse_args(arguments)
    runtime = next(own for own in RUNTIMES.values() if own.language == language)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        if options.room:
            command = runtime.build(Path(folder), [ROOT / "examples/high-card/high_card.py"])
        else:
            command = build_player(runtime, Path(folder))

        def start(name: str, *words: str) -> Program:
            return stack.enter_context(Program([*command, options.gateway, *words], echo=name))

        try:
            players = in_a_room(start) if options.room else by_search(start)
            return int(any(player.finish() != 0 for player in players))
        except AssertionError as failure:
            sys.exit(str(failure))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
