"""A program that runs for the length of a `with` block, and whose lines can be awaited."""

import re
import subprocess
import threading
from pathlib import Path
from typing import Self

from toolchains import Command

PATIENCE_SECONDS = 90


class Program:
    def __init__(self, command: Command, cwd: Path | None = None, echo: str = "") -> None:
        self.process = subprocess.Popen(
            command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        self.lines: list[str] = []
        self._news, self._has_ended = threading.Condition(), False
        threading.Thread(target=self._read, args=[echo], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(3)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def __str__(self) -> str:
        return "\n".join([f"$ {self.process.args!r}", *self.lines[-40:]])

    def _read(self, echo: str) -> None:
        for line in self.process.stdout or []:
            if echo:
                print(f"{echo}: {line}", end="", flush=True)
            with self._news:
                self.lines.append(line.rstrip("\n"))
                self._news.notify_all()
        with self._news:
            self._has_ended = True
            self._news.notify_all()

    def says(self, pattern: str) -> re.Match[str]:
        """Waits for the first line in which the pattern is found."""

        def search() -> re.Match[str] | None:
            return next(filter(None, (re.search(pattern, line) for line in self.lines)), None)

        with self._news:
            self._news.wait_for(lambda: search() or self._has_ended, PATIENCE_SECONDS)
            if found := search():
                return found
        raise AssertionError(f"no line has {pattern!r}:\n{self}")

    def finish(self) -> int:
        with self._news:
            if not self._news.wait_for(lambda: self._has_ended, PATIENCE_SECONDS):
                raise AssertionError(f"this has not ended:\n{self}")
        return self.process.wait()
