"""What every call to Muster needs: a channel, a token, and a way to tell why it failed."""

import asyncio
import logging
import random
import sys
import time
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine
from typing import TypeVar
from urllib.parse import urlsplit

import grpc
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from google.rpc.status_pb2 import Status
from grpc.aio import AioRpcError

T = TypeVar("T")
Metadata = tuple[tuple[str, str], ...]

# In seconds.
CALL_TIMEOUT = 5.0
LONGEST_PAUSE = 5.0
LONGEST_PAUSE_IN_MATCH = 1.0
PATIENCE = 60.0


class Fatal(Exception):
    """The program cannot go on. The message is one line, for its user."""


def dial(url: str) -> grpc.aio.Channel:
    # Channels share connections by default, so a new one could inherit the one that has just died.
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_reconnect_backoff_ms", 1000)]
    match urlsplit(url):
        case ("http", address, *_) if address:
            return grpc.aio.insecure_channel(address, options)
        case ("https", address, *_) if address:
            return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(), options)
    raise Fatal(f"{url!r} is not a URL like http://127.0.0.1:7400")


def bearer(token: str) -> Metadata:
    return (("authorization", f"Bearer {token}"),)


def detail(error: Exception, kind: type[ErrorInfo | RetryInfo]) -> bytes:
    """The status's detail of this kind, encoded. It is empty if there is none."""
    trailers = error.trailing_metadata() if isinstance(error, AioRpcError) else None
    for key, value in trailers or ():
        if key == "grpc-status-details-bin" and isinstance(value, bytes):
            for packed in Status.FromString(value).details:
                if packed.TypeName() == kind.DESCRIPTOR.full_name:
                    return packed.value
    return b""


def reason(error: Exception) -> str:
    """The name of a `muster.v1.Reason`. It is empty if the error is not Muster's own."""
    return ErrorInfo.FromString(detail(error, ErrorInfo)).reason


def describe(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return describe(error.exceptions[0])
    if isinstance(error, AioRpcError):
        return f"{reason(error) or error.code().name}: {error.details()}"
    return "no answer in time" if isinstance(error, TimeoutError) else str(error)


def may_pass(error: AioRpcError) -> bool:
    """Whether the same call can succeed later."""
    if not reason(error):  # A connection that breaks in mid-call can show as any of these.
        return error.code().name in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL")
    return error.code().name in ("UNAVAILABLE", "RESOURCE_EXHAUSTED")


class Backoff:
    """Pauses that double, and are cut at random so that a crowd does not return all at once."""

    def __init__(self, goal: str, patience: float = PATIENCE) -> None:
        self._goal, self._patience = goal, patience
        self.reset()

    def reset(self) -> None:
        self._pause = 0.1
        self._failing_since: float | None = None

    async def pause(self, error: Exception, longest_pause: float = LONGEST_PAUSE) -> None:
        self._failing_since = self._failing_since or time.monotonic()
        asked = RetryInfo.FromString(detail(error, RetryInfo)).retry_delay.ToMilliseconds() / 1000
        if time.monotonic() + asked > self._failing_since + self._patience:
            raise Fatal(f"cannot {self._goal}: {describe(error)}")
        await asyncio.sleep(asked + min(self._pause, longest_pause) * random.uniform(0.25, 1))
        self._pause *= 2


async def retry(
    goal: str,
    call: Callable[[], Awaitable[T]],
    *,
    patience: float = PATIENCE,
    longest_pause: float = LONGEST_PAUSE,
) -> T:
    """Repeats a unary call, which is always safe, until it is answered or refused for good."""
    backoff = Backoff(goal, patience)
    while True:
        try:
            return await asyncio.wait_for(call(), CALL_TIMEOUT)
        except (AioRpcError, TimeoutError) as error:
            if isinstance(error, AioRpcError) and not may_pass(error):
                raise
            await backoff.pause(error, longest_pause)


async def follow(goal: str, call: Callable[[], AsyncIterable[T]]) -> AsyncIterator[T]:
    """The responses of a stream, which is opened again whenever it breaks."""
    backoff = Backoff(goal)
    while True:
        try:
            async for response in call():
                backoff.reset()
                yield response
            return
        except AioRpcError as error:
            if not may_pass(error):
                raise
            await backoff.pause(error)


async def race(*jobs: Coroutine[None, None, T]) -> T:
    """Runs the jobs until one returns or raises, and cancels the others."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def run(main: Coroutine[None, None, None]) -> None:
    """Runs a program, whose failure is one line and an exit status of 1."""
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(name)s: %(message)s")
    try:
        asyncio.run(main)
    except* (Fatal, AioRpcError, OSError) as errors:
        sys.exit(f"error: {describe(errors)}")
    except* KeyboardInterrupt:
        sys.exit(130)
