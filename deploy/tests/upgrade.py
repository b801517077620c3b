"""A running cluster of the last release is upgraded while that release's clients play on it."""

from contextlib import ExitStack
from pathlib import Path

from . import image
from .cluster import SERVERS, Cluster
from .commands import ROOT, RUN, run, step, wait_for
from .load import FAULTLESS, OVER_QUIC

RELEASE = "083d1a1"
OLD_IMAGE = f"{RUN}-released"
LOADS = [
    "--mode arena-5v5 --players 30 --ramp 1s --duration 10m",
    "--mode passthrough-5v5 --players 10 --ramp 1s --duration 10m",
    # These keep coming and going, so accounts are made throughout.
    "--mode arena-1v1 --players 600 --ramp 10m --duration 11m --stay 10s",
]
UNHARMED = ["desyncs==0", "players.failed==0", "players.requeued==0", "matches.aborted==0"]
AFTERWARDS = "--mode arena-1v1 --players 4 --ramp 0s --duration 10s --stay 1s"
KEPT = [
    "SELECT id, created_at FROM players",
    "SELECT name, player FROM identities",
    "SELECT match_id, player, rating_before, rating_after FROM result_players",
]


def test() -> None:
    source, ours = build_release(), ROOT / "deploy/tests/upgrade.yml"
    files = [source / "docker-compose.yml", source / "deploy/tests/override.yml", ours]
    old = Cluster("upgrade", IMAGE=OLD_IMAGE)
    old.variables["COMPOSE_FILE"] = ":".join(map(str, files))
    with image.built(source / "target/release", OLD_IMAGE), Cluster("upgrade", ours) as cluster:
        old.start()
        upgrade_under_load(cluster)
        step("old and new clients")
        played = [*FAULTLESS, "matches.finished>=2"]
        for client, checks in (OLD_IMAGE, played), (image.IMAGE, [*played, OVER_QUIC]):
            with cluster.load(AFTERWARDS, checks, client) as load:
                load.report()


def build_release() -> Path:
    step(f"building {RELEASE}")
    source = ROOT / "target/released"
    source.mkdir(parents=True, exist_ok=True)
    run("git", "archive", f"--output={source}.tar", RELEASE)
    run("tar", "--extract", f"--file={source}.tar", cwd=source)
    build = ["cargo", "build", "--locked", "--release", "--workspace", "--target-dir=target"]
    run(*build, cwd=source, timeout=3600)
    return source


def upgrade_under_load(cluster: Cluster) -> None:
    def rows() -> list[set[str]]:
        return [set(cluster.query(query).splitlines()) for query in KEPT]

    def results() -> int:
        return int(cluster.query("SELECT count(*) FROM results"))

    def await_results() -> None:
        goal = results() + 20
        wait_for("more results", lambda: results() >= goal)

    with ExitStack() as stack:
        loads = [stack.enter_context(cluster.load(it, UNHARMED, OLD_IMAGE)) for it in LOADS]
        await_results()
        before = rows()
        step("upgrading")
        run(ROOT / "deploy/rolling-restart", env=cluster.variables, timeout=600)
        assert {cluster.inspect(it)["Config"]["Image"] for it in SERVERS} == {image.IMAGE}
        await_results()
        # This replaces PostgreSQL's container too, which must find its data.
        cluster.start()
        await_results()
        reports = [load.stop() for load in loads]
    cluster.await_empty()
    wait_for("the last results", lambda: cluster.query("SELECT count(*) FROM engagements") == "0")
    after = rows()
    assert all(early and early < late for early, late in zip(before, after, strict=True))
    assert len(after[0]) >= sum(report["login_ms"]["count"] for report in reports)
    assert results() >= sum(report["matches"]["finished"] for report in reports)
    cluster.require_ratings_to_follow_from_results()
    errors = [report["errors"] for report in reports]
    print(f"   {len(after[0])} accounts and {results()} results; errors seen: {errors}", flush=True)
