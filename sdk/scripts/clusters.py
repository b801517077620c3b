"""Real clusters on loopback for the SDKs' tests, and a relay whose connections can be cut."""

import json
import os
import selectors
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from programs import PATIENCE_SECONDS, Program
from toolchains import ROOT, Command, run

PROGRAMS = Path(os.environ.get("BIN", ROOT / "target/debug")).resolve()
FREE_PORT = "127.0.0.1:0"
SETTINGS = [
    # The only players of a mode need not wait for better opponents.
    "modes.passthrough-1v1.matching.patience=0s",
    "modes.duos.matching={ team_size = 2, patience = '0s' }",
    "modes.all.matching={ team_size = 4, patience = '0s' }",
    "log.format=json",
]


def flags(*settings: str) -> list[str]:
    return [f"--set={setting}" for setting in [*SETTINGS, *settings]]


@contextmanager
def muster_up(*settings: str) -> Iterator[str]:
    """Gives the gateway's URL."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Program([PROGRAMS / "muster", "up", "--port=0", *flags(*settings)], Path(folder)) as up,
    ):
        yield up.says(r"^ready gateway=(\S+)")[1]


def players_port(server: Program, audience: str = "Players") -> int:
    return int(server.says(rf'"address":"127.0.0.1:(\d+)".*"audience":"{audience}"')[1])


class Cluster(ExitStack):
    """Separate processes. Each game server has one seat, so a match of two has two mirrors."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.servers: dict[str, Program] = {}
        self.relays: dict[str, Relay] = {}

    def start(self, game_servers: int) -> str:
        """Gives the gateway's URL. Players reach each game server through a relay."""
        gateway = self._serve("region-gateway", "--listen", FREE_PORT, "--admin-listen", FREE_PORT)
        registry = f"http://127.0.0.1:{players_port(gateway, 'Cluster')}"
        self._serve("matchmaker")
        for name in (f"game-{number + 1}" for number in range(game_servers)):
            self.relays[name] = relay = self.enter_context(Relay())
            self.servers[name] = self._serve(
                "game-server",
                *["--name", name, "--listen", FREE_PORT, "--gateway", registry, "--capacity", "1"],
                f"--set=game_server.public_url=http://127.0.0.1:{relay.port}",
            )
            relay.start(players_port(self.servers[name]))
        end = time.monotonic() + PATIENCE_SECONDS
        while not self._is_ready():
            assert time.monotonic() < end, "the servers have not registered"
            time.sleep(0.1)
        return f"http://127.0.0.1:{players_port(gateway)}"

    def _serve(self, program: str, *own: str) -> Program:
        shared = flags(
            "web.allowed_origins=['http://127.0.0.1:*']", "modes.passthrough-1v1.placement=mirror"
        )
        command: Command = [PROGRAMS / program, "--cluster-listen", FREE_PORT, *shared, *own]
        return self.enter_context(Program(command, self.folder))

    def _is_ready(self) -> bool:
        status = json.loads(run(PROGRAMS / "muster", "status", "--json", cwd=self.folder))
        return len(status["servers"]) == len(self.servers) and bool(status["matchmaker"])


class Relay(ExitStack):
    """Passes TCP and UDP on to a server's port."""

    def __init__(self) -> None:
        super().__init__()
        while True:
            self._tcp = self.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.port: int = self._tcp.getsockname()[1]
            self._udp = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            with suppress(OSError):
                self._udp.bind(("127.0.0.1", self.port))
                break
        self._selector = self.enter_context(selectors.DefaultSelector())
        #: Each client's address has a socket to the server. One that was cut stays silent.
        self._flows: dict[object, socket.socket] = {}
        self._must_cut, self._must_stop = threading.Event(), threading.Event()

    def start(self, port: int) -> None:
        self._server = ("127.0.0.1", port)
        self._selector.register(self._tcp, selectors.EVENT_READ)
        self._selector.register(self._udp, selectors.EVENT_READ)
        thread = threading.Thread(target=self._run)
        thread.start()
        self.callback(thread.join)
        self.callback(self._must_stop.set)

    def cut(self) -> None:
        """Ends every connection. New ones pass."""
        self._must_cut.set()

    def _run(self) -> None:
        while not self._must_stop.is_set():
            for key, _ in self._selector.select(0.02):
                assert isinstance(key.fileobj, socket.socket)
                with suppress(OSError):
                    self._pass_on(key.fileobj, key.data)
            if self._must_cut.is_set():
                self._must_cut.clear()
                self._close_all()
        self._close_all()

    def _pass_on(self, source: socket.socket, peer: socket.socket | tuple[str, int]) -> None:
        if source is self._tcp:
            with ExitStack() as unless_joined:
                client = unless_joined.enter_context(source.accept()[0])
                server = socket.create_connection(self._server)
                unless_joined.pop_all()
            for one, other in [(client, server), (server, client)]:
                one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._selector.register(one, selectors.EVENT_READ, other)
        elif source is self._udp:
            datagram, sender = source.recvfrom(65536)
            if sender not in self._flows:
                self._flows[sender] = socket.socket(type=socket.SOCK_DGRAM)
                self._selector.register(self._flows[sender], selectors.EVENT_READ, sender)
            self._flows[sender].sendto(datagram, self._server)
        elif not isinstance(peer, socket.socket):
            self._udp.sendto(source.recv(65536), peer)
        else:
            with ExitStack() as unless_passed:
                unless_passed.callback(self._close, source, peer)
                if data := source.recv(65536):
                    peer.sendall(data)
                    unless_passed.pop_all()

    def _close_all(self) -> None:
        keys = list(self._selector.get_map().values())
        self._close(
            *(it.fileobj for it in keys if it.data and isinstance(it.fileobj, socket.socket))
        )

    def _close(self, *sockets: socket.socket) -> None:
        for own in (it for it in sockets if it.fileno() >= 0):
            self._selector.unregister(own)
            own.close()
