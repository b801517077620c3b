"""deploy/regions.yml, and the loss of a region."""

from .cluster import Cluster
from .commands import ROOT, run, step, wait_for
from .compose import DEBIAN_COMPOSE
from .load import Load

# The players know only the gateway of the region that is lost.
PLAYERS = "--gateway http://127.0.0.1:7405 --players 12 --ramp 1s --duration 5m --mode arena-1v1"
SURVIVED = ["desyncs==0", "players.failed==0", "by_home.us.players.seated_elsewhere>0"]


def test() -> None:
    with Cluster("regions", ROOT / "deploy/regions.yml") as cluster:
        as_shipped = ["--file=docker-compose.yml", "--file=deploy/regions.yml"]
        run(*DEBIAN_COMPOSE, *as_shipped, "config")
        cluster.start()

        def seated() -> dict[str, float]:
            servers = cluster.status("gateway-1")["servers"]
            regions = {it["region"] for it in servers}
            return {
                own: sum(it["used"] for it in servers if it["region"] == own) for own in regions
            }

        def results() -> set[str]:
            return set(cluster.query("SELECT match_id FROM results").split())

        wait_for("both regions", lambda: seated() == {"eu": 0, "us": 0})
        with Load(["--network=host"], f"{PLAYERS} --home eu=1,us=1", SURVIVED) as load:
            wait_for("results", lambda: len(results()) >= 6)
            assert seated()["us"] > 0
            step("a region dies in mid-match")
            before = results()
            run("docker", "kill", cluster.container("gateway-2"), cluster.container("game-3"))
            wait_for("its players to come back", lambda: seated() == {"eu": 12})
            back = results()
            wait_for("more results", lambda: len(results() - back) >= 6)
            assert before <= results()
            load.stop()
