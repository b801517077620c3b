"""The cluster of docker-compose.yml."""

from collections.abc import Sequence
from pathlib import Path

from .commands import ROOT, wait_for
from .compose import Project
from .image import IMAGE
from .load import Load

GATEWAYS = ["gateway-1", "gateway-2"]
MATCHMAKERS = ["matchmaker-1", "matchmaker-2"]
GAME_SERVERS = ["game-1", "game-2", "game-3"]
SERVERS = GATEWAYS + MATCHMAKERS + GAME_SERVERS


class Cluster(Project):
    def __init__(self, name: str, *more_files: Path, **variables: str) -> None:
        files = [ROOT / "docker-compose.yml", ROOT / "deploy/tests/override.yml", *more_files]
        ours = {"PUBLIC_SCHEME": "http", "PUBLIC_HOST": "127.0.0.1", "LOAD_SUBNET": "10.74.1.0/24"}
        super().__init__(name, files, ours | variables)

    def start(self) -> None:
        self.up()
        wait_for("a leader", lambda: self.status("gateway-1")["matchmaker"])

    def load(self, flags: str, thresholds: Sequence[str], image: str = IMAGE) -> Load:
        """From where the `loadgen` service runs."""
        network = f"--network={self.name}_load"
        return Load([network], f"--gateway http://gateway:7400 {flags}", thresholds, image)

    def query(self, sql: str) -> str:
        return self.execute("postgres", "psql", "-U", "muster", "-At", "-c", sql).strip()

    def await_empty(self) -> None:
        def is_empty() -> bool:
            servers = self.status("gateway-2")["servers"]
            return bool(servers) and not any(it["used"] or it["waiting"] for it in servers)

        wait_for("all shares to be free", is_empty, patience=15)

    def require_ratings_to_follow_from_results(self) -> None:
        """Each rating is the sum of one change for each result that counted for the player.

        That includes an abandoned match for those who left it before they had loaded.
        """
        unexplained = self.query("""
            SELECT * FROM ratings FULL JOIN (
                SELECT player, count(*) AS results, sum(rating_after - rating_before) AS change
                FROM result_players WHERE lower(outcome) NOT IN ('void', 'absent') GROUP BY player
            ) AS history USING (player)
            WHERE matches IS DISTINCT FROM results OR abs(rating - 1500 - change) > 0.001
        """)
        assert not unexplained, unexplained
        assert self.query("SELECT count(*) FROM ratings WHERE rating <> 1500") != "0"
