"""A compose project, and what a test does to its containers."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self

from .commands import ROOT, RUN, attempt, run

Json = dict[str, Any]

#: Version 1.29, in Debian 12.
DEBIAN_COMPOSE = ["/usr/bin/docker-compose"]


@cache
def _compose() -> list[str]:
    has_plugin = attempt("docker", "compose", "version").returncode == 0
    return ["docker", "compose"] if has_plugin else ["docker-compose"]


def _parse(log: Iterable[str]) -> list[Json]:
    return sorted(map(json.loads, log), key=lambda line: line["timestamp"])


class Project:
    """As a context, it removes all of itself at the end, and first shows its logs after a failure."""

    def __init__(self, name: str, files: Sequence[Path], variables: Mapping[str, str]) -> None:
        self.name = f"{RUN}-{name}"
        self.program = _compose()
        self.directory = ROOT
        self.variables = {
            "COMPOSE_PROJECT_NAME": self.name,
            "VOLUME_PREFIX": self.name,
            "COMPOSE_FILE": ":".join(map(str, files)),
            **variables,
        }

    def __enter__(self) -> Self:
        # The volumes are removed at the end, so none may be a real cluster's.
        names = self.volumes()
        assert all(name.startswith(f"{self.name}_") for name in names), names
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            print(self.attempt("--profile=*", "logs", "--tail", "25").stdout, file=sys.stderr)
        self.attempt("--profile=*", "down", "--volumes", "--remove-orphans", "--timeout", "0")

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self.program, *arguments, env=self.variables, cwd=self.directory)

    def compose(self, *arguments: str, timeout: float = 300) -> str:
        return run(
            *self.program, *arguments, env=self.variables, timeout=timeout, cwd=self.directory
        )

    def model(self) -> Json:
        """The project as the present Compose understands its files."""
        config = [*_compose(), "--profile=*", "config", "--format=json"]
        model: Json = json.loads(run(*config, env=self.variables, cwd=self.directory))
        return model

    def volumes(self) -> set[str]:
        return {volume["name"] for volume in self.model()["volumes"].values()}

    def public_ports(self) -> set[tuple[str, int]]:
        """Each service's own number for a port that it publishes beyond this machine's loopback."""
        return {
            (name, port["target"])
            for name, service in self.model()["services"].items()
            for port in service.get("ports", [])
            if port.get("host_ip") != "127.0.0.1"
        }

    def up(self, *services: str) -> None:
        self.compose("up", "--detach", "--wait", "--wait-timeout", "120", *services)

    def container(self, service: str) -> str:
        """The id, for `docker kill`, `docker pause` or `docker network disconnect`."""
        return self.compose("ps", "--all", "--quiet", service).strip()

    def inspect(self, service: str) -> Json:
        described: Json = json.loads(run("docker", "inspect", self.container(service)))[0]
        return described

    def execute(self, service: str, *command: str) -> str:
        return self.compose("exec", "-T", service, *command)

    def status(self, gateway: str) -> Json:
        status: Json = json.loads(self.execute(gateway, "muster", "status", "--json"))
        return status

    def log(self, services: Sequence[str], since: datetime | None = None) -> list[Json]:
        """What the services' present containers have logged, in order of time."""
        lines = _parse(self.compose("logs", "--no-log-prefix", *services).splitlines())
        return [it for it in lines if not since or datetime.fromisoformat(it["timestamp"]) >= since]

    @contextmanager
    def partition(self, these: Sequence[str], those: Sequence[str]) -> Iterator[None]:
        """Drops what two groups send each other, by routes in their containers' own namespaces."""
        described = {service: self.inspect(service) for service in (*these, *those)}

        def route(verb: str) -> None:
            for one, other in (*product(these, those), *product(those, these)):
                inside = ["nsenter", "--net", f"--target={described[one]['State']['Pid']}"]
                for network in described[other]["NetworkSettings"]["Networks"].values():
                    run(*inside, "ip", "route", verb, "blackhole", network["IPAddress"])

        route("add")
        yield
        route("delete")

    @contextmanager
    def recording(self, services: Sequence[str]) -> Iterator[list[Json]]:
        """Gives a list that at the end holds the services' log lines, in order of time.

        Those of the containers that were replaced meanwhile are among them. If the block fails,
        its warnings and errors are printed, since nothing else keeps them.
        """
        lines: list[Json] = []
        first = {self.container(service) for service in services}
        with TemporaryFile("a+") as file:
            follow = ["docker", "logs", "--follow"]
            followers = [subprocess.Popen([*follow, it], stderr=file) for it in first]
            try:
                yield lines
            except BaseException:
                file.seek(0)
                print(*(it for it in _parse(file) if it["level"] != "INFO"), sep="\n")
                raise
            finally:
                for follower in followers:
                    follower.terminate()
                    follower.wait()
            for later in {self.container(service) for service in services} - first:
                file.write(attempt("docker", "logs", later).stderr)
            file.seek(0)
            lines += _parse(file)

    def published(self, service: str) -> dict[int, str]:
        """The host's address for each of the container's ports that has one."""
        ports = self.inspect(service)["HostConfig"]["PortBindings"] or {}
        return {int(port.split("/")[0]): bound[0]["HostIp"] for port, bound in ports.items()}
