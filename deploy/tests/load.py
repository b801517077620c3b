"""Simulated players."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from .commands import RUN, attempt, run
from .compose import Json
from .image import IMAGE

FAULTLESS = ["errors==0", "desyncs==0", "players.failed==0"]
OVER_QUIC = "by_transport.quic.play_seconds>1"

_numbers = itertools.count(1)


class Load:
    """`loadgen run` in a container of its own, which plays on while the test does other things."""

    def __init__(
        self, docker: Sequence[str], flags: str, thresholds: Sequence[str], image: str = IMAGE
    ) -> None:
        self._name = f"{RUN}-load-{next(_numbers)}"
        checks = [f"--threshold={threshold}" for threshold in thresholds]
        loadgen = ["loadgen", "run", "--json=/tmp/report.json", *flags.split(), *checks]
        run("docker", "run", "--detach", "--name", self._name, *docker, image, *loadgen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        attempt("docker", "rm", "--force", self._name)

    def is_running(self) -> bool:
        return run("docker", "inspect", "--format={{.State.Running}}", self._name) == "true\n"

    def stop(self) -> Json:
        """Has the players leave now, as at the end of their time."""
        assert self.is_running(), f"the load ended early: {self.outcome()}"
        run("docker", "kill", "--signal=INT", self._name)
        return self.report()

    def outcome(self) -> tuple[int, str]:
        """Waits for the end, and gives the exit status and the output."""
        status = int(run("docker", "wait", self._name))
        logs = attempt("docker", "logs", "--tail=80", self._name)
        return status, logs.stderr + logs.stdout

    def require_refusal_of_plaintext(self) -> None:
        status, output = self.outcome()
        assert status != 0 and "this listener needs TLS" in output, output

    def report(self) -> Json:
        """Waits for the end, and requires that every threshold has held."""
        status, output = self.outcome()
        assert status == 0, f"loadgen exited with {status}\n{output}"
        with TemporaryDirectory() as folder:
            run("docker", "cp", f"{self._name}:/tmp/report.json", folder)
            report: Json = json.loads((Path(folder) / "report.json").read_text())
        return report
