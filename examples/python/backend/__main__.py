"""A studio's backend takes two of its accounts from their tickets to a rated result."""

import argparse
import asyncio
import contextlib
import logging
from pathlib import Path

from muster.v1.match_pb2 import Outcome

from backend.allocator import Allocator
from backend.studio import Studio
from rpc import dial, run

RATINGS = {"account-1": 1810.0, "account-2": 1790.0}

log = logging.getLogger("backend")


async def visit(address: str, join_token: str) -> str:
    """Stands in for the game's client, which knows nothing of Muster."""
    host, port = address.rsplit(":", 1)
    reader, writer = await asyncio.open_connection(host, port)
    with contextlib.closing(writer):
        writer.write(f"{join_token}\n".encode())
        return (await reader.readline()).decode().strip()


async def play_a_match(studio: Studio) -> None:
    await studio.import_ratings(RATINGS)
    tickets = await asyncio.gather(*(studio.find_match(account, "dice") for account in RATINGS))
    match = tickets[0].assigned
    log.info("match %s is at %s", match.id, match.address)

    log.info("a stranger is %s", await visit(match.address, "not-a-token"))
    for ticket in tickets:
        (player,) = ticket.players
        log.info("%s %s", player.studio_id, await visit(ticket.assigned.address, player.join_token))

    for line in (await studio.result_of(match.id)).players:
        ratings = f"{line.rating_before:.0f} -> {line.rating_after:.0f}"
        log.info("%s: %s, %s", line.studio_id, Outcome.Name(line.outcome), ratings)


async def main() -> None:
    parser = argparse.ArgumentParser(prog="run-backend", description=__doc__)
    parser.add_argument("backend_url")
    parser.add_argument("key_file", type=Path)
    parser.add_argument("--webhook-port", type=int, default=7490)
    arguments = parser.parse_args()
    service_key = arguments.key_file.read_text().partition("\n")[0].strip()

    async with (
        dial(arguments.backend_url) as matchmaker,
        asyncio.TaskGroup() as servers,
        Allocator(matchmaker, servers).listening(arguments.webhook_port),
    ):
        await play_a_match(Studio(matchmaker, service_key))


if __name__ == "__main__":
    run(main())
