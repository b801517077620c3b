"""The sending side of one play stream: its requests, its allowance and its clock."""

import asyncio
import contextlib
import time
from collections import deque

from grpc.aio import AioRpcError, StreamStreamCall
from muster.v1.play_pb2 import Echo, Ping, PlayRequest, PlayResponse

from player.stream import Broken


class Link:
    def __init__(self) -> None:
        self.message_interval = 0.0
        self.paused_ms: int | None = None
        self._next_turn = 0.0
        self._outbox: asyncio.Queue[PlayRequest] = asyncio.Queue(64)
        self._clock_offsets: deque[float] = deque(maxlen=5)

    async def write_to(self, stream: StreamStreamCall[PlayRequest, PlayResponse]) -> None:
        with contextlib.suppress(AioRpcError, asyncio.InvalidStateError):  # The reader is told too.
            while True:
                await stream.write(await self._outbox.get())

    def may_send(self) -> bool:
        return time.monotonic() >= self._next_turn

    def send(self, request: PlayRequest) -> None:
        if self._outbox.full():
            raise Broken("the server does not read")
        self._outbox.put_nowait(request)
        if not request.HasField("echo"):
            self._next_turn = max(self._next_turn, time.monotonic()) + self.message_interval

    def answer(self, ping: Ping) -> None:
        self._clock_offsets.append(ping.match_time_us / 1e6 - time.monotonic())
        self.send(PlayRequest(echo=Echo(token=ping.token, paused_ms=self.paused_ms)))
        self.paused_ms = None

    def stamp_ms(self) -> int:
        """The match time now, by the ping that was held up least. Before the first, no stamp."""
        if not self._clock_offsets:
            return 0
        return int((time.monotonic() + max(self._clock_offsets)) * 1000)
