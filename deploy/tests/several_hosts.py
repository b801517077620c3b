"""The recipe in deploy/hosts.

Each host is a compose project on a network of its own, so it reaches the others only through the
ports that they publish. Its private and its public address are addresses of this machine: each is
that of the bridge of an empty network.
"""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from . import certificates
from .commands import ROOT, RUN, attempt, run, step, wait_for
from .compose import DEBIAN_COMPOSE, Project
from .image import IMAGE
from .load import FAULTLESS, OVER_QUIC, Load

RECIPE = ROOT / "deploy/hosts"
MUSTER_USER = 10001
#: The last number of each machine's address in the recipe.
NUMBERS = {"a": 1, "b": 2, "c": 3, "store": 8, "play": 9}
PLAYED = [*FAULTLESS, "matches.finished>=1", "matches.mirrored>0"]
PROXY = f"{RUN}-play"
THROUGH_PROXY = "--gateway https://play.muster.test"


def private(machine: str) -> str:
    return f"10.75.{NUMBERS[machine]}.1"


def public(machine: str) -> str:
    return f"10.76.{NUMBERS[machine]}.1"


def adapted(file: str) -> str:
    """A file of the recipe, with our addresses for its own."""
    return re.sub(r"10\.0\.0\.(\d)", r"10.75.\1.1", (RECIPE / file).read_text())


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)
    os.chown(path, MUSTER_USER, MUSTER_USER)


class World:
    """What lies around the hosts: addresses, a certificate authority, PostgreSQL and players."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.root = Path(cleanup.enter_context(TemporaryDirectory()))
        for machine in NUMBERS:
            for address in private(machine), public(machine):
                self._network(address, f"--subnet={address[:-1]}0/29", f"--gateway={address}")
        self._network("outside")
        certificates.make_authority(self.root)

    def _network(self, name: str, *options: str) -> None:
        run("docker", "network", "create", *options, f"{RUN}-{name}")
        self.cleanup.callback(attempt, "docker", "network", "rm", f"{RUN}-{name}")

    def folder(self, machine: str) -> Path:
        """A machine's /etc/muster, with a certificate for its public name."""
        folder = self.root / machine
        folder.mkdir(mode=0o755)
        names = f"DNS:{machine}.muster.test,IP:{private(machine)}"
        certificates.issue(folder, names, authority=self.root)
        for path in folder, folder / "key.pem":
            os.chown(path, MUSTER_USER, MUSTER_USER)
        return folder

    def start(self, machine: str, options: Sequence[str], image: str, *command: str) -> None:
        name = f"{RUN}-{machine}"
        self.cleanup.callback(attempt, "docker", "rm", "--force", "--volumes", name)
        run("docker", "run", "--detach", f"--name={name}", *options, image, *command)

    def start_store(self, password: str) -> None:
        folder = self.folder("store")
        # PostgreSQL takes only a key that its own user owns.
        entry = (
            "install -m 600 -o postgres /tls/*.pem /tmp && exec docker-entrypoint.sh postgres"
            " -c ssl=on -c ssl_cert_file=/tmp/certificate.pem -c ssl_key_file=/tmp/key.pem"
        )
        options = [f"--volume={folder}:/tls:ro", f"--publish={private('store')}:5432:5432"]
        options += ["--env=POSTGRES_USER=muster", f"--env=POSTGRES_PASSWORD={password}"]
        image = os.environ.get("POSTGRES_IMAGE", "postgres:15-bookworm")
        self.start("store", options, image, "sh", "-c", entry)

    def start_proxy(self) -> None:
        folder = self.folder("play")
        (folder / "nginx.conf").write_text(adapted("nginx.conf"))
        options = [f"--volume={folder}:/etc/muster:ro", f"--publish={public('play')}:443:443"]
        options += [f"--volume={folder}/nginx.conf:/etc/nginx/nginx.conf:ro"]
        self.start("play", options, os.environ.get("NGINX_IMAGE", "nginx:stable"))

    def load(self, flags: str, thresholds: Sequence[str]) -> Load:
        """Players who know only public names."""
        options = [f"--add-host={it}.muster.test:{public(it)}" for it in NUMBERS]
        options += [f"--network={RUN}-outside", *certificates.trusting(self.root)]
        return Load(options, f"--players 12 --ramp 1s --mode arena-1v1 {flags}", thresholds)


class Host(Project):
    def __init__(self, world: World, machine: str, profiles: str) -> None:
        self.machine, self.folder = machine, world.folder(machine)
        variables = {
            "COMPOSE_PROFILES": profiles,
            "CONFIG": str(self.folder),
            "NAME": machine,
            "INGRESS": "",
            "ADMIN_PORT": "0",
            "PRIVATE_ADDRESS": private(machine),
            "PLAYERS_ADDRESS": public(machine),
            "PUBLIC_URL": f"https://{machine}.muster.test:7411",
        }
        super().__init__(machine, [RECIPE / "compose.yml"], variables)
        self.configure(adapted("muster.toml"))
        world.cleanup.enter_context(self)

    def configure(self, text: str) -> None:
        (self.folder / "muster.toml").write_text(f"{text}[modes.arena-1v1]\nmatch_length = '5s'\n")

    def credentials(self, *arguments: str) -> None:
        mount = f"--volume={self.folder}:/etc/muster"
        run("docker", "run", "--rm", mount, IMAGE, "muster", "credentials", *arguments)

    def exposed_ports(self) -> set[int]:
        """Those that are open beyond loopback and the private network."""
        services = self.compose("ps", "--services").split()
        published = [it for service in services for it in self.published(service).items()]
        return {port for port, at in published if at not in ("127.0.0.1", private(self.machine))}

    def copy(self, file: str, *, to: "Host") -> None:
        write_private(to.folder / file, (self.folder / file).read_text())


def test() -> None:
    with ExitStack() as cleanup:
        world, password = World(cleanup), secrets.token_hex()
        world.start_store(password)
        a, b, c = hosts = [
            Host(world, "a", "control,game"),
            Host(world, "b", "control,game"),
            Host(world, "c", "game"),
        ]
        for token in "cluster.token", "backend.token":
            a.credentials("create", f"/etc/muster/{token}")
            a.copy(token, to=b)
        for host in a, b:
            write_private(host.folder / "store.password", password)
            shutil.copy(world.root / "certificate.pem", host.folder / "store-ca.pem")
            host.up()
            assert host.exposed_ports() == {7400, 7411}
        run(*DEBIAN_COMPOSE, "config", env=a.variables)

        a_new_host_joins_once_it_has_the_token(c, a)
        each_host_has_its_own_name(world, hosts)
        one_proxy_fronts_all(world, hosts)
        the_proxy_passes_over_a_silent_gateway(world, b)
        the_proxy_passes_over_a_frozen_gateway(world, b)


def listed(host: Host) -> list[str]:
    return sorted(server["name"] for server in host.status("gateway")["servers"])


def a_new_host_joins_once_it_has_the_token(new: Host, old: Host) -> None:
    step("a new host")
    new.credentials("create", "/etc/muster/cluster.token")
    new.compose("up", "--detach")
    wait_for("a complaint", lambda: "no cluster listener with this token" in new.compose("logs"))
    assert listed(old) == ["a", "b"]
    old.copy("cluster.token", to=new)
    wait_for("the new host", lambda: listed(old) == ["a", "b", "c"])


def each_host_has_its_own_name(world: World, hosts: Sequence[Host]) -> None:
    step("a public name for each host, while the token is replaced on one after another")
    first, *others = hosts
    flags = "--gateway https://b.muster.test:7400 --duration 5m"
    with world.load(flags, [*PLAYED, OVER_QUIC]) as load:
        for rotation in "add", "switch", "drop":
            first.credentials("rotate", "/etc/muster/cluster.token", "--step", rotation)
            for other in others:
                first.copy("cluster.token", to=other)
        wait_for("results", lambda: first.status("gateway")["matches_recorded"] >= 12)
        load.stop()
    with world.load("--gateway http://b.muster.test:7400 --duration 2s", FAULTLESS) as load:
        load.require_refusal_of_plaintext()


def one_proxy_fronts_all(world: World, hosts: Sequence[Host]) -> None:
    step("one proxy in front of all")
    # Docker's own forwarding hides the proxy's address behind that of each host's bridge.
    trusted = 'trusted_proxies = ["172.16.0.0/12"]\n'
    for host in hosts:
        host.configure(trusted + adapted("muster.toml"))
        host.variables |= {"INGRESS": "proxy", "PUBLIC_URL": "https://play.muster.test"}
        host.up()
        assert host.exposed_ports() == set()
    world.start_proxy()
    wait_for("every host", lambda: listed(hosts[0]) == ["a", "b", "c"])
    for transport in "auto", "websocket":
        with world.load(f"{THROUGH_PROXY} --transport {transport} --duration 12s", PLAYED) as load:
            load.report()


def all_get_in(world: World) -> None:
    thresholds = [*FAULTLESS, "players.admitted==12"]
    with world.load(f"{THROUGH_PROXY} --idle --duration 8s", thresholds) as load:
        load.report()


def the_proxy_passes_over_a_silent_gateway(world: World, host: Host) -> None:
    step("a gateway whose packets are lost")
    pid = run("docker", "inspect", "--format={{.State.Pid}}", PROXY).strip()
    answers = ["--source", private(host.machine), "--protocol", "tcp", "--source-port", "7400"]
    run("nsenter", "--net", f"--target={pid}", "iptables", "-A", "INPUT", *answers, "-j", "DROP")
    all_get_in(world)
    assert has_timed_out("connecting to upstream")


def the_proxy_passes_over_a_frozen_gateway(world: World, host: Host) -> None:
    step("a gateway that takes connections and says nothing")
    # The proxy forgets its failures, and has a new network namespace.
    run("docker", "restart", "--time=0", PROXY)
    gateway = host.container("gateway")
    run("docker", "pause", gateway)
    world.cleanup.callback(attempt, "docker", "unpause", gateway)
    with world.load(f"{THROUGH_PROXY} --idle --duration 1m", []):
        wait_for("the proxy to notice", lambda: has_timed_out("reading response header"))
    all_get_in(world)


def has_timed_out(activity: str) -> bool:
    return f"timed out) while {activity}" in attempt("docker", "logs", PROXY).stderr
