"""The image under test."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .commands import ROOT, RUN, attempt, run, step
from .compose import Project

IMAGE = RUN
PROGRAMS = ["region-gateway", "game-server", "matchmaker", "muster", "loadgen"]


@contextmanager
def built(programs: Path | None, image: str = IMAGE) -> Iterator[None]:
    step("the image")
    os.environ["IMAGE"] = IMAGE
    if programs:
        _wrap(programs, image)
    else:
        Project("build", [ROOT / "docker-compose.yml"], {}).compose("build", timeout=3600)
    try:
        yield
    finally:
        attempt("docker", "rmi", image)


def _wrap(programs: Path, image: str) -> None:
    """Runs the Dockerfile's last stage on programs that are already built."""
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    arguments, _build, runtime = dockerfile.split("\nFROM ")
    with TemporaryDirectory() as folder:
        context = Path(folder)
        (context / "Dockerfile").write_text(
            f"{arguments}\nFROM {runtime}".replace("--from=build", "")
        )
        (context / "out/usr/local/bin").mkdir(parents=True)
        for program in PROGRAMS:
            run("strip", "-o", context / "out/usr/local/bin" / program, ROOT / programs / program)
        run("docker", "build", "--build-arg", "RUNTIME_IMAGE", "--tag", image, context)
