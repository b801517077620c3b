"""What the two streams to a game server have in common."""

import asyncio
from typing import Any

from grpc.aio import AioRpcError, StreamStreamCall, UnaryStreamCall
from muster.v1.gateway_pb2 import Pass

from rpc import Metadata, T, bearer

SILENCE_LIMIT = 3.0


class Broken(Exception):
    """The stream is of no more use, though a new one may be."""


class Ended(Broken):
    """The server has closed the stream with OK."""


BROKEN = (Broken, AioRpcError, TimeoutError)


def credentials(pass_: Pass) -> Metadata:
    return (*bearer(pass_.token), ("muster-server", pass_.endpoint.server))


async def read(stream: UnaryStreamCall[Any, T] | StreamStreamCall[Any, T]) -> T:
    """The next response, of a stream that owes one."""
    async with asyncio.timeout(SILENCE_LIMIT):
        async for response in stream:
            return response
    raise Ended("the server closed the stream")
