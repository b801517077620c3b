"""Opens the native client, and passes encoded calls and events through it."""

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import c_uint64
from dataclasses import fields
from typing import Any, Self, TypeVar

from ._codec import decode, encode
from ._native import Handle, Span, library
from .messages import CallError, ClientEvent, Config, Event, Reason, Transport

R = TypeVar("R")
#: The library waits at most this long at a time, so that Ctrl-C gets its turn.
SLICE_MS = 50
#: Once threads share a client, one that waits for events must not hold up another's inputs.
SHARED_SLICE_MS = 1


class MusterError(Exception):
    """A refusal by the cluster, or a failure to reach it."""

    def __init__(self, error: CallError) -> None:
        super().__init__(error.message)
        self.reason = error.reason
        #: Set if the server knows how long to wait before trying again.
        self.retry_after_ms = error.retry_after_ms


class Core:
    def __init__(
        self,
        *gateways: str,
        build: int = 0,
        transport: Transport = Transport.UNSPECIFIED,
        trusted_certificates: str = "",
        test: bool = False,
    ) -> None:
        """Takes the fields of `Config`. Nothing is sent until the first call."""
        config = _request(Config(list(gateways), build, transport, trusted_certificates, test))
        self._handle, self._lock, self._queue = Handle(), threading.Lock(), threading.Lock()
        self._slice_ms = SLICE_MS
        #: Another thread's poll may take these calls' answers.
        self._awaited: dict[int, ClientEvent | None] = {}
        self._close = weakref.finalize(self, _close, self._handle, self._lock)
        with self._turn():
            self._use(library.muster_open_encoded, config)

    def close(self) -> None:
        """Drops the connections and joins the client's thread. Call `leave` first to free the seat."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def poll(self, timeout: float = 0) -> Event | None:
        """Gives the next event, or None if none comes within this many seconds."""
        end = time.monotonic() + timeout
        while True:
            with self._turn():
                event = self._poll(0, max(0, min(self._slice_ms, (end - time.monotonic()) * 1000)))
                if event.answer and event.answer.call in self._awaited:
                    self._awaited[event.answer.call] = event
            if event.answer:
                continue
            kinds = (getattr(event, kind.name) for kind in fields(event))
            found: Event | None = next(filter(None, kinds), None)
            if found or time.monotonic() >= end:
                return found

    def events(self) -> Iterator[Event]:
        """Gives each event as it comes, for ever."""
        while True:
            if event := self.poll(60):
                yield event

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # A lock is not fair. The thread that has just had it must wait here behind the next.
        with self._queue:
            if self._lock.locked():
                self._slice_ms = SHARED_SLICE_MS
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _call(self, method: str, request: object, response: type[R]) -> R:
        call = c_uint64()
        with self._turn():
            self._use(library.muster_start_encoded, method.encode(), _request(request), call)
            self._awaited[call.value] = None
        try:
            while True:
                with self._turn():
                    answer = (
                        self._awaited[call.value] or self._poll(call.value, self._slice_ms)
                    ).answer
                if answer and answer.error:
                    raise MusterError(answer.error)
                if answer:
                    return decode(response, answer.response)
        finally:
            del self._awaited[call.value]

    def _local(self, method: str, request: object, response: type[R]) -> R:
        encoded = Span()
        with self._turn():
            self._use(library.muster_local_encoded, method.encode(), _request(request), encoded)
            return decode(response, encoded.to_bytes())

    def _poll(self, call: int, timeout_ms: float) -> ClientEvent:
        encoded = Span()
        self._use(library.muster_poll_encoded, call, round(timeout_ms), encoded)
        return decode(ClientEvent, encoded.to_bytes())

    def _use(self, function: Callable[..., Any], *arguments: object) -> None:
        if pointer := function(self._handle, *arguments):
            fault = pointer.contents
            delay = fault.retry_after_ms[0] if fault.retry_after_ms else None
            raise MusterError(CallError(Reason(fault.reason), fault.message.decode(), delay))


def _request(message: object) -> Span:
    try:
        return Span.of(encode(message))
    except ValueError as error:
        raise MusterError(CallError(Reason.INVALID_REQUEST, str(error))) from None


def _close(handle: Handle, lock: threading.Lock) -> None:
    with lock:
        library.muster_close(handle)
