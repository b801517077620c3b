"""A guest's dealings with the gateway."""

import secrets
from collections.abc import Awaitable, Callable

import grpc
from muster.v1.auth_pb2 import ClientInfo, GuestCredentials, LoginRequest
from muster.v1.auth_pb2_grpc import AuthServiceStub
from muster.v1.gateway_pb2 import ConnectRequest, Pass
from muster.v1.gateway_pb2_grpc import GatewayServiceStub
from muster.v1.match_pb2 import MatchResult
from muster.v1.profile_pb2 import ListMatchesRequest
from muster.v1.profile_pb2_grpc import ProfileServiceStub

from rpc import LONGEST_PAUSE, Metadata, T, bearer, reason, retry


class Account:
    def __init__(self, gateway: grpc.aio.Channel) -> None:
        self.player_id = ""
        self._gateway = gateway
        self._secret = secrets.token_hex(16)  # A game would keep this on the device.
        self._token: Metadata = ()

    async def log_in(self) -> None:
        request = LoginRequest(
            client=ClientInfo(protocol_version=1, platform="python"),
            guest=GuestCredentials(device_secret=self._secret),
        )
        auth = AuthServiceStub(self._gateway)
        login = await retry("log in", lambda: auth.Login(request), patience=10)
        self.player_id, self._token = login.player_id, bearer(login.token)

    async def connect(self, lost_generation: int = 0, longest_pause: float = LONGEST_PAUSE) -> Pass:
        request = ConnectRequest(lost_generation=lost_generation)
        gateway = GatewayServiceStub(self._gateway)
        answer = await self._call(
            "connect", lambda: gateway.Connect(request, metadata=self._token), longest_pause
        )
        return answer.session_pass

    async def result_of(self, match_id: str) -> MatchResult | None:
        profile = ProfileServiceStub(self._gateway)
        page = await self._call(
            "list matches", lambda: profile.ListMatches(ListMatchesRequest(), metadata=self._token)
        )
        return next((result for result in page.results if result.match_id == match_id), None)

    async def _call(
        self, goal: str, call: Callable[[], Awaitable[T]], longest_pause: float = LONGEST_PAUSE
    ) -> T:
        try:
            return await retry(goal, call, longest_pause=longest_pause)
        except grpc.aio.AioRpcError as error:
            if reason(error) != "REASON_INVALID_TOKEN":
                raise
        await self.log_in()
        return await retry(goal, call, longest_pause=longest_pause)
