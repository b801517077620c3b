"""docker-compose.yml, from its first start to a restart."""

import json
from urllib.error import URLError
from urllib.request import urlopen

from .cluster import SERVERS, Cluster
from .commands import ROOT, step, wait_for
from .compose import Project
from .load import FAULTLESS, OVER_QUIC, Load

CLUSTER_TOKEN = "/run/muster/cluster/cluster.token"
RELEASED_VOLUMES = [
    "cluster-token",
    "store-password",
    "postgres-data",
    "gateway-data",
    "matchmaker-data",
    "game-data",
    "prometheus-data",
]
# 70 players for 45 seats. Each leaves after a match, and those who waited get in.
CROWD = "--players 70 --ramp 2s --duration 30s --mode arena-5v5 --stay 6s"
SERVED = [
    *FAULTLESS,
    "players.admitted==70",
    "queue_wait_ms.max>3000",
    "matches.finished>=6",
    "matches.mirrored>0",
    OVER_QUIC,
]


def test() -> None:
    the_defaults_are_private_and_find_the_data()
    with Cluster("one-host", CAPACITY="15") as cluster:
        cluster.start()
        for server in SERVERS:
            assert cluster.execute(server, "id", "-u") != "0\n", f"{server} runs as root"
        first_secrets = secrets(cluster)
        cluster.up("prometheus")
        for check in "check config prometheus.yml", "test rules alerts.test.yml":
            cluster.execute("prometheus", "sh", "-c", f"cd /etc/prometheus && promtool {check}")
        players_come_from_inside_and_outside(cluster)
        a_game_server_joins_and_nothing_restarts(cluster)
        wait_for("Prometheus to find all", lambda: scraped() == len(SERVERS) + 1)
        no_secret_is_logged(cluster, first_secrets)
        no_second_store_opens_the_volume(cluster)
        a_restart_keeps_the_store(cluster)


def the_defaults_are_private_and_find_the_data() -> None:
    """Only reads the files. An empty variable takes its default, whatever `.env` says."""
    defaults = {"PUBLIC_SCHEME": "", "VOLUME_PREFIX": ""}
    as_shipped = Project("defaults", [ROOT / "docker-compose.yml"], defaults)
    assert as_shipped.public_ports() == set()
    assert as_shipped.volumes() >= {f"muster_{volume}" for volume in RELEASED_VOLUMES}


def players_come_from_inside_and_outside(cluster: Cluster) -> None:
    step("players from the load profile")
    thresholds = [f"--threshold={threshold}" for threshold in SERVED]
    cluster.compose("run", "--rm", "-T", "loadgen", *CROWD.split(), *thresholds)
    cluster.await_empty()

    step("players from outside, while the cluster's token is replaced")
    flags = "--gateway http://127.0.0.1:7405 --players 10 --ramp 1s --duration 14s"
    with Load(["--network=host"], flags, [*FAULTLESS, OVER_QUIC, "matches.finished>=1"]) as load:
        cluster.compose("run", "--rm", "-T", "credentials", "rotate", CLUSTER_TOKEN)
        load.report()
    cluster.await_empty()


def a_game_server_joins_and_nothing_restarts(cluster: Cluster) -> None:
    step("a fourth game server")

    def starts() -> list[str]:
        return [cluster.inspect(it)["State"]["StartedAt"] for it in [*SERVERS, "postgres"]]

    before = starts()
    cluster.up("game-4")
    wait_for("game-4", lambda: len(cluster.status("gateway-1")["servers"]) == 4)
    with cluster.load(
        "--idle --players 60 --ramp 1s --duration 6s", ["players.admitted==60"]
    ) as it:
        it.report()
    assert starts() == before


def scraped() -> int:
    """How many processes the monitoring profile's Prometheus reads."""
    try:
        with urlopen("http://127.0.0.1:9090/api/v1/targets", timeout=5) as response:
            targets = json.load(response)["data"]["activeTargets"]
    except URLError:
        return 0
    return sum(it["health"] == "up" and ":7409/" in it["scrapeUrl"] for it in targets)


def secrets(cluster: Cluster) -> set[str]:
    files = [CLUSTER_TOKEN, "/run/muster/store/password", "/var/lib/muster/admin.token"]
    found = cluster.execute("gateway-1", "cat", *files)
    found += cluster.execute("matchmaker-1", "cat", "/var/lib/muster/backend.token")
    return set(found.split())


def no_secret_is_logged(cluster: Cluster, first_secrets: set[str]) -> None:
    every = first_secrets | secrets(cluster)
    assert len(every) == 5, "there are four secrets, and one has been replaced"
    shown = cluster.compose("logs") + json.dumps([cluster.inspect(it) for it in SERVERS])
    assert not any(secret in shown for secret in every)


def no_second_store_opens_the_volume(cluster: Cluster) -> None:
    step("the same volumes under another project's name")
    twin = Cluster("twin", VOLUME_PREFIX=cluster.name)
    try:
        refused = twin.attempt("up", "--detach", "--no-deps", "postgres")
        assert refused.returncode != 0 and "already in use" in refused.stderr, refused.stderr
    finally:
        twin.attempt("down")


def a_restart_keeps_the_store(cluster: Cluster) -> None:
    step("a clean stop, and new containers")

    def totals() -> tuple[int, int]:
        status = cluster.status("gateway-1")
        return status["players_registered"], status["matches_recorded"]

    before = totals()
    assert before[0] == 140 and before[1] >= 7, before
    cluster.compose("--profile=*", "stop")
    for server in SERVERS:
        assert cluster.inspect(server)["State"]["ExitCode"] == 0, f"{server} did not stop cleanly"
    cluster.compose("--profile=*", "down")
    cluster.start()
    assert totals() == before
