"""Processes that are killed, paused and cut off under load. It prints how long each recovery took."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime

from .cluster import GAME_SERVERS, MATCHMAKERS, SERVERS, Cluster
from .commands import run, step, wait_for
from .compose import Json

# Duels of a few seconds, whose players keep coming and going.
CHURN = "--mode arena-1v1 --players 600 --ramp 10m --duration 11m --stay 10s"
ONE_MATCH = "--mode arena-5v5 --players 10 --ramp 1s --duration 5m"
UNHARMED = ["desyncs==0", "players.failed==0", "matches.aborted==0"]


def test() -> None:
    with Cluster("faults", CAPACITY="100", MATCH_LENGTH="20s") as cluster:
        cluster.start()
        with cluster.load(CHURN, [*UNHARMED, "players.requeued==0"]) as churn:
            await_line(cluster, now(), "match ended")
            for fault in kill_gateway, kill_leader, pause_leader, kill_store:
                step(fault.__name__.replace("_", " "))
                fault(cluster)
            reports = [churn.stop()]
        reports += [lose_mirror(cluster, how) for how in (kill_mirror, cut_mirror_off)]
        the_store_holds_what_was_acknowledged(cluster, reports)


def now() -> datetime:
    return datetime.now(UTC)


def lines(cluster: Cluster, since: datetime, message: str, **fields: str) -> list[Json]:
    wanted = {"message": message, **fields}.items()
    return [line for line in cluster.log(SERVERS, since) if wanted <= line.items()]


def await_line(cluster: Cluster, since: datetime, message: str, **fields: str) -> Json:
    wait_for(message, lambda: lines(cluster, since, message, **fields))
    return lines(cluster, since, message, **fields)[0]


def time_of(line: Json) -> datetime:
    return datetime.fromisoformat(line["timestamp"])


def show(what: str, since: datetime, line: Json) -> None:
    print(f"   {what} after {(time_of(line) - since).total_seconds():.1f} s", flush=True)


@contextmanager
def killed(cluster: Cluster, service: str) -> Iterator[datetime]:
    container = cluster.container(service)
    began = now()
    run("docker", "kill", container)
    yield began
    run("docker", "start", container)


def leader(cluster: Cluster) -> str:
    address = cluster.query("SELECT address FROM lease")
    return next(it for it in MATCHMAKERS if it in address)


def await_new_leader(cluster: Cluster, since: datetime) -> None:
    leading = await_line(cluster, since, "leading")
    show("a standby leads", since, leading)
    show("a match forms", since, await_line(cluster, time_of(leading), "match formed"))


def kill_gateway(cluster: Cluster) -> None:
    with killed(cluster, "gateway-1") as since:
        show("a newcomer is seated", since, await_line(cluster, now(), "seated"))
        # Long enough for a game server that did not turn to the other gateway to count as dead.
        time.sleep(6)
        assert len(cluster.status("gateway-2")["servers"]) == len(GAME_SERVERS)


def kill_leader(cluster: Cluster) -> None:
    with killed(cluster, leader(cluster)) as since:
        await_new_leader(cluster, since)


def pause_leader(cluster: Cluster) -> None:
    sleeper = leader(cluster)
    container, since = cluster.container(sleeper), now()
    run("docker", "pause", container)
    await_new_leader(cluster, since)
    woken = now()
    run("docker", "unpause", container)
    wait_for("it to stand by", lambda: "standing by" in str(cluster.log([sleeper], woken)))
    await_line(cluster, now(), "match ended")
    assert leader(cluster) != sleeper


def kill_store(cluster: Cluster) -> None:
    with killed(cluster, "postgres"):
        # Longer than the lease, and than the silence after which a game server counts as dead.
        time.sleep(7)
        back = now()
    show("with PostgreSQL started, a match forms", back, await_line(cluster, back, "match formed"))
    await_line(cluster, now(), "match ended")


@contextmanager
def kill_mirror(cluster: Cluster) -> Iterator[datetime]:
    with killed(cluster, "game-1") as since:
        yield since


@contextmanager
def cut_mirror_off(cluster: Cluster) -> Iterator[datetime]:
    """From the other mirrors. It still reaches its players, the gateways and the matchmakers."""
    others = [it for it in GAME_SERVERS if it != "game-1"]
    with cluster.partition(["game-1"], others):
        yield now()


def lose_mirror(
    cluster: Cluster, how: Callable[[Cluster], AbstractContextManager[datetime]]
) -> Json:
    step(how.__name__.replace("_", " "))
    wait_for("all servers", lambda: len(cluster.status("gateway-2")["servers"]) == 3)
    cluster.await_empty()
    began = now()
    with cluster.load(ONE_MATCH, [*UNHARMED, "matches.finished>=1"]) as load:
        match = await_line(cluster, began, "hosting a match", server="game-1")["match"]
        stranded = {it["player"] for it in lines(cluster, began, "admitted", server="game-1")}
        time.sleep(2)
        with how(cluster) as since:
            removed = await_line(cluster, since, "a mirror is removed", match=match)
            assert removed["server"] == "game-1", removed
            show("the others go on without it", since, removed)
            ended = await_line(cluster, since, "match ended", match=match)
            moves = lines(cluster, since, "a player has moved", match=match)
            assert {it["player"] for it in moves} == stranded, (moves, stranded)
            show(f"its {len(stranded)} players are back in the match", since, moves[-1])
            assert ended["ending"] in ("TimeLimit", "Victory"), ended
        report = load.stop()
    print(f"   the slowest input took {report['input_to_peer_ms']['max'] / 1000:.1f} s", flush=True)
    return report


def the_store_holds_what_was_acknowledged(cluster: Cluster, reports: list[Json]) -> None:
    step("the store")
    cluster.await_empty()
    wait_for("the last results", lambda: cluster.query("SELECT count(*) FROM engagements") == "0")

    def ids(column: str, table: str) -> set[str]:
        return set(cluster.query(f"SELECT lpad(to_hex({column}), 16, '0') FROM {table}").split())

    log = cluster.log(SERVERS)
    accounts, results = ids("id", "players"), ids("match_id", "results")
    assert len(accounts) >= sum(report["login_ms"]["count"] for report in reports)
    assert {line["player"] for line in log if line["message"] == "admitted"} <= accounts
    assert len(results) >= sum(report["matches"]["finished"] for report in reports) > 20
    assert {line["match"] for line in log if line["message"] == "hosting a match"} == results
    cluster.require_ratings_to_follow_from_results()
