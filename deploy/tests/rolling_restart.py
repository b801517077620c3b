"""deploy/rolling-restart under load loses no match, no session and no place in a queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from .cluster import SERVERS, Cluster
from .commands import ROOT, run, step, wait_for
from .compose import Json
from .load import FAULTLESS

# Two servers have room for all. The queues come from the cap on admissions, and last five minutes.
SETTINGS = {"CAPACITY": "100", "ADMISSIONS_PER_SECOND": "1", "MATCH_LENGTH": "20s"}
PLAYERS = "--players 20 --ramp 1s --duration 10m"
WAITERS = "--idle --players 900 --shares 0.1 --ramp 15s --duration 10m"
NOTHING_LOST = [*FAULTLESS, "players.requeued==0"]
#: Arrivals that are closer than this have no order, and a moved waiter has as long to turn up. The
#: call that moves a waiter may take 3 s, which do not count as waiting.
SLACK = timedelta(seconds=4)


def test() -> None:
    with Cluster("rolling", **SETTINGS) as cluster:
        cluster.start()
        with cluster.recording(SERVERS) as log:
            leaving = restart_under_load(cluster)
        # A waiter who leaves hangs up first, and for that moment is rightly passed over.
        nobody_is_overtaken([it for it in log if datetime.fromisoformat(it["timestamp"]) < leaving])
        every_match_can_be_followed_to_its_end(log)


def restart_under_load(cluster: Cluster) -> datetime:
    """Gives the time at which the waiters were told to leave."""

    def total(figure: str) -> float:
        return sum(float(server[figure]) for server in cluster.status("gateway-1")["servers"])

    played = [*NOTHING_LOST, "matches.aborted==0", "matches.finished>=2", "players.moved>0"]
    with cluster.load(PLAYERS, played) as players:
        wait_for("the players to be seated", lambda: total("used") == 20)
        with cluster.load(WAITERS, [*NOTHING_LOST, "players.moved>0"]) as waiters:
            wait_for(
                "all to arrive", lambda: cluster.status("gateway-1")["players_registered"] == 920
            )
            assert total("waiting") > 500
            step("restarting")
            before = {cluster.container(it) for it in SERVERS}
            run(ROOT / "deploy/rolling-restart", env=cluster.variables)
            assert before.isdisjoint(cluster.container(it) for it in SERVERS)
            assert total("waiting") > 0, "the queues did not last through the restart"
            leaving = datetime.now(UTC)
            waiters.stop()
        players.stop()
    cluster.await_empty()
    return leaving


@dataclass
class Waiter:
    arrived: datetime
    server: str
    there_since: datetime


def nobody_is_overtaken(log: Sequence[Json]) -> None:
    """No server admits a waiter while one who came to the cluster earlier stands in its queue."""
    waiting: dict[str, Waiter] = {}
    through: set[str] = set()
    admitted_after_a_move = 0
    for line in log:
        now, player = datetime.fromisoformat(line["timestamp"]), line.get("player", "")
        if player in through:
            continue
        match line["message"]:
            case "seated":
                waiting.setdefault(player, Waiter(now, line["server"], now))
            case "moved" if player in waiting:
                waiting[player] = Waiter(waiting[player].arrived, line["to"], now)
            case "admitted":
                through.add(player)
                lucky = waiting.pop(player, Waiter(now, line["server"], now))
                admitted_after_a_move += lucky.there_since > lucky.arrived
                overtaken = [
                    other
                    for other, it in waiting.items()
                    if it.server == line["server"]
                    and it.arrived + SLACK < lucky.arrived
                    and it.there_since + SLACK < now
                ]
                assert not overtaken, f"{line} overtook {overtaken}"
            case "session ended" if player in waiting and waiting[player].server == line["server"]:
                del waiting[player]
    assert admitted_after_a_move >= 10, f"only {admitted_after_a_move} moved waiters got in"


def every_match_can_be_followed_to_its_end(log: Sequence[Json]) -> None:
    def matches(message: str) -> set[str]:
        return {line["match"] for line in log if line["message"] == message}

    assert matches("match formed") == matches("hosting a match") == matches("match ended")
    assert matches("a player has moved"), "nobody moved in mid-match"
    endings = {line["ending"] for line in log if line["message"] == "match ended"}
    assert "Aborted" not in endings, endings
