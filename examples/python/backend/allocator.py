"""The webhook that Muster asks for a server. It starts one for each match."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import grpc
from aiohttp import web

from backend.dedicated_server import Allocation, DedicatedServer

HOST = "127.0.0.1"  # To listen elsewhere, set the mode's `token_file` and check that token here.
MAX_SERVERS = 100


class Allocator:
    def __init__(self, matchmaker: grpc.aio.Channel, servers: asyncio.TaskGroup) -> None:
        self._matchmaker, self._servers = matchmaker, servers
        self._addresses: dict[str, str] = {}  # Of the running servers, by idempotency key.

    @contextlib.asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[None]:
        application = web.Application()
        application.router.add_post("/allocate", self._allocate)
        runner = web.AppRunner(application, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, port).start()
            yield
        finally:
            await runner.cleanup()

    async def _allocate(self, request: web.Request) -> web.Response:
        try:
            key, body = request.headers["Idempotency-Key"], await request.json()
            allocation = Allocation(body["match"]["id"], body["credential"], body["join_key"])
        except (KeyError, TypeError, ValueError) as error:
            raise web.HTTPBadRequest(text="this is not an allocation") from error
        if key not in self._addresses:
            if len(self._addresses) >= MAX_SERVERS:
                raise web.HTTPServiceUnavailable(text="no server is free")
            self._start(key, allocation)
        return web.json_response({"address": self._addresses[key]})

    def _start(self, key: str, allocation: Allocation) -> None:
        listener = socket.create_server((HOST, 0))
        self._addresses[key] = f"{HOST}:{listener.getsockname()[1]}"
        server = DedicatedServer(self._matchmaker, allocation)
        hosting = self._servers.create_task(server.host(listener))
        hosting.add_done_callback(lambda _: self._addresses.pop(key))
