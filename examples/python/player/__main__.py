"""Two guests log in, queue, and play a match to its result."""

import argparse
import asyncio
import logging

from muster.v1.match_pb2 import Ending, MatchResult, Outcome
from muster.v1.matchmaking_pb2 import SearchEnded

from player.account import Account
from player.play import Play
from player.session import Session
from rpc import Fatal, dial, race, run


class Player:
    def __init__(self, account: Account, session: Session, log: logging.Logger) -> None:
        self._account, self._session, self._log = account, session, log
        self._play: Play | None = None

    async def finish_a_match(self, mode: str) -> MatchResult:
        async with asyncio.TaskGroup() as streams:
            result = await race(self._react(mode, streams), self._look_up(), self._session.keep())
            if self._play:
                self._play.close()
            return result

    async def _react(self, mode: str, streams: asyncio.TaskGroup) -> MatchResult:
        while True:
            event = await self._session.events.get()
            match event.WhichOneof("kind"):
                case "queue":
                    self._log.info("number %d in the queue", event.queue.position)
                case "admitted" if not self._play:
                    await self._session.find_match(mode)
                case "search" if event.search.HasField("ended"):
                    cause = event.search.ended.cause
                    if cause != SearchEnded.CAUSE_INTERRUPTED:
                        raise Fatal(f"the search ended: {SearchEnded.Cause.Name(cause)}")
                    await self._session.find_match(mode)
                case "match_found":
                    if not self._play:
                        self._play = Play(event.match_found, self._session, streams, self._log)
                    self._play.join()
                case "match_ended":
                    return event.match_ended

    async def _look_up(self) -> MatchResult:
        """Finds the result of a match that ended while the player had no session to hear it."""
        while True:
            await asyncio.sleep(2)
            if self._play and self._play.match.id != self._session.match_id:
                if result := await self._account.result_of(self._play.match.id):
                    return result


async def guest(name: str, gateway_url: str, mode: str) -> None:
    log = logging.getLogger(name)
    async with dial(gateway_url) as gateway:
        account = Account(gateway)
        await account.log_in()
        session = Session(account, await account.connect(), log)
        try:
            result = await Player(account, session, log).finish_a_match(mode)
        finally:
            await session.leave()
    mine = next(line for line in result.players if line.player_id == account.player_id)
    log.info("the match ended: %s, %s", Ending.Name(result.ending), Outcome.Name(mine.outcome))


async def main() -> None:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("gateway_url")
    parser.add_argument("--mode", default="arena-1v1", help="a mode of arena for two players")
    arguments = parser.parse_args()
    async with asyncio.TaskGroup() as guests:
        for name in ("ann", "bob"):
            guests.create_task(guest(name, arguments.gateway_url, arguments.mode))


if __name__ == "__main__":
    run(main())
