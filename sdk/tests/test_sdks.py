"""Every SDK, from its package and outside the checkout, against real clusters.

Each SDK's player plays the same tiny game, and prints the same lines."""

import re
import secrets
import shutil
import subprocess
import tarfile
from contextlib import ExitStack
from functools import cache

import pytest
from clusters import Cluster, muster_up
from programs import Program
from projects import RUNTIMES, VALGRIND, build_player, packaged
from toolchains import SDK

LANGUAGES = {
    "c": "Ç",
    "csharp": "C♯",
    "godot": "Gödot",
    "python": "Pythön",
    "typescript": "TypeScrïpt",
}
CLOSED_PORT = "http://127.0.0.1:1"
every_runtime = pytest.mark.parametrize("runtime", RUNTIMES)


def checked(runtime, command):
    return [*VALGRIND, *command] if RUNTIMES[runtime].language == "c" else command


@pytest.fixture(scope="session")
def player(tmp_path_factory):
    @cache
    def command(runtime):
        return checked(runtime, build_player(RUNTIMES[runtime], tmp_path_factory.mktemp("player")))

    return command


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda command, *arguments: stack.enter_context(Program([*command, *arguments]))


@pytest.fixture
def gateway():
    with muster_up("ladder.placement_matches=1", "modes.passthrough-1v1.spectators=1") as url:
        yield url


def succeeds(program):
    assert program.finish() == 0, str(program)
    assert not re.search("ERROR|WARNING", str(program)), str(program)


def finish_together(players):
    """Every input has counted once, and all have the same rated result."""
    for own in players:
        succeeds(own)
        assert own.says("^steps (.*)")[1].split() == ["60"] * len(players), str(own)
        own.says("^replay 0")
        own.says(r"^ended (4|reported) 1 2 rating")
    assert len({own.says("^found .*")[0] for own in players}) == 1
    ratings = sorted(int(own.says(r"rating (\d+)")[1]) for own in players)
    assert ratings[len(players) // 2 - 1] < 1500 < ratings[len(players) // 2]


@every_runtime
def test_a_match_is_played_to_its_result(runtime, player, gateway, start):
    players = [start(player(runtime), gateway, "passthrough-1v1") for _ in range(2)]
    finish_together(players)
    for own in players:
        assert (
            own.says(r"^found \S+ (.*)")[1].split() == [LANGUAGES[RUNTIMES[runtime].language]] * 2
        )
        own.says(f"^listed (1 1631|2 1369) {LANGUAGES[RUNTIMES[runtime].language]}")
        transport, ahead = own.says(r"^transport (\S+) ahead (\S+)").groups()
        assert transport in (["websocket"] if runtime == "node" else ["3", "quic"]), str(own)
        # A clock that was never set would be 60 slots behind.
        assert float(ahead) >= -1, str(own)


@every_runtime
def test_a_party_plays_on_one_team(runtime, player, gateway, start):
    leader = start(player(runtime), gateway, "duos", "lead")
    friend = start(player(runtime), gateway, "duos", leader.says(r"^code (\S+)")[1])
    strangers = [start(player("python"), gateway, "duos") for _ in range(2)]
    finish_together([leader, friend, *strangers])
    assert leader.says("rating .*")[0] == friend.says("rating .*")[0]


@every_runtime
def test_a_room_s_guest_and_its_host_exchange_messages(runtime, player, gateway, start):
    host = start(player("python"), gateway, "passthrough-1v1", "host")
    code = host.says(r"^code (\S+)")[1]
    guest = start(player(runtime), gateway, "passthrough-1v1", f"room={code}")
    for own, sender in [(host, 1), (guest, 0)]:
        succeeds(own)
        own.says("^host 0")
        own.says(f"^message {sender} 2")
        own.says(r"^ended (4|reported) 1 2 rating 0")


def test_friends_play_twice_in_a_room_and_a_spectator_sees_the_tricks_and_no_hand(gateway):
    command = [SDK / "python/example", gateway, "--room"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout

    def said(name, word):
        return re.findall(f"^{name}: {word} (.*)", lines, re.MULTILINE)

    assert said("cat", "watching") == said("ann", "playing") == said("bob", "playing")
    assert said("cat", "trick") == said("ann", "trick") == said("bob", "trick")
    assert [len(said(name, "hand")) for name in ("ann", "bob", "cat")] == [2, 2, 0]
    assert len(said("cat", "trick")) == 10
    assert [end.split()[0] for end in said("cat", "ended")] == ["REPORTED"] * 2


@every_runtime
@pytest.mark.parametrize("fault", ["cut connection", "killed server"])
def test_a_match_goes_on_after(fault, runtime, player, start):
    commands = [player(runtime), player("python")]
    with Cluster() as cluster:
        gateway = cluster.start(game_servers=3)
        players = [start(command, gateway, "passthrough-1v1") for command in commands]
        server = players[0].says(r"^playing (\S+)")[1]
        if fault == "cut connection":
            cluster.relays[server].cut()
        else:
            cluster.servers[server].process.kill()
        finish_together(players)
    lines = [line.split()[0] for line in players[0].lines]
    assert "reconnecting" in lines[lines.index("playing") : lines.index("steps")], str(players[0])


@every_runtime
def test_a_refusal_has_its_reason(runtime, player, gateway, start):
    refused = start(player(runtime), gateway, "no-such-mode")
    assert refused.finish() == 1, str(refused)
    refused.says("^refused (13|notFound) .*mode")


def test_a_player_of_each_runtime_meets_the_others(player, gateway, start):
    commands = [player(runtime) for runtime in RUNTIMES]
    players = [start(command, gateway, "all") for command in commands]
    finish_together(players)
    assert set(players[0].says(r"^found \S+ (.*)")[1].split()) == set(LANGUAGES.values())


@pytest.mark.parametrize("runtime", ["gcc", "dotnet", "godot", "python", "node", "chromium"])
def test_the_quick_start_finds_a_match(runtime, gateway, start, tmp_path_factory):
    language, name, build = RUNTIMES[runtime]
    blocks = re.findall(
        r"```(\w+)\n(.*?)```", (SDK / language / "README.md").read_text(), re.DOTALL
    )
    [code] = [code for kind, code in blocks if kind != "sh"]
    source = tmp_path_factory.mktemp("source") / name
    source.write_text(code.replace("http://127.0.0.1:7400", gateway))
    command = checked(runtime, build(tmp_path_factory.mktemp("project"), [source]))
    players = [start(command, secrets.token_hex()) for _ in range(2)]
    for own in players:
        succeeds(own)
    assert len({own.says(r"^found \S+")[0] for own in players}) == 1


def test_the_tutorial_ends_in_a_rated_match(gateway, tmp_path):
    page = (SDK.parent / "docs/tutorials/first-match.md").read_text()
    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    up, *commands = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    # The fixture has run this one, on a free port.
    assert up == "cargo run --bin muster -- up\n"
    (tmp_path / "race.py").write_text(code.replace("http://127.0.0.1:7400", gateway))
    (tmp_path / "sdk").symlink_to(SDK)
    (tmp_path / "target").mkdir()
    (tmp_path / "target/sdk").symlink_to(packaged("python").parents[1])
    script = ["bash", "-ec", "".join(commands)]
    output = subprocess.check_output(script, cwd=tmp_path, text=True, timeout=300)
    one, other = re.findall(r"^totals .*", output, re.MULTILINE)
    loser, winner = sorted(map(int, re.findall(r"^rating (\d+)", output, re.MULTILINE)))
    assert one == other and loser < 1500 < winner


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_example_finishes_a_match(language, gateway):
    example = subprocess.run(
        [SDK / language / "example", gateway], stdout=subprocess.PIPE, check=True
    )
    assert example.stdout.count(b": ended ") == 2


@pytest.mark.parametrize(
    "runtime, name",
    [
        ("gcc", "misuse.c"),
        ("dotnet", "Misuse.cs"),
        ("godot", "misuse.gd"),
        ("python", "misuse.py"),
        ("node", "misuse.ts"),
    ],
)
def test_misuse_gives_an_error(runtime, name, start, tmp_path):
    language, _, build = RUNTIMES[runtime]
    succeeds(
        start(checked(runtime, build(tmp_path, [SDK / language / "tests" / name])), CLOSED_PORT)
    )


@pytest.mark.parametrize("runtime, name", [("python", "busy.py"), ("chromium", "hidden-tab.ts")])
def test_a_game_that_does_not_run_keeps_its_session(runtime, name, start, tmp_path):
    language, _, build = RUNTIMES[runtime]
    command = build(tmp_path, [SDK / language / "tests" / name])
    with muster_up(
        "game_server.heartbeats={ interval = '500ms', check_interval = '500ms', timeout = '2s' }"
    ) as gateway:
        succeeds(start(command, gateway))


def test_the_unity_sample_plays(gateway, start, tmp_path):
    with tarfile.open(packaged("csharp")) as package:
        names = package.getnames()
        sample = tmp_path / "QuickMatch.cs"
        with sample.open("wb") as file:
            shutil.copyfileobj(
                package.extractfile("package/Samples~/QuickMatch/QuickMatch.cs"), file
            )
    seen_by_unity = [name for name in names[1:] if "~" not in name and not name.endswith(".meta")]
    assert [name for name in seen_by_unity if f"{name}.meta" not in names] == []
    command = RUNTIMES["mono"].build(tmp_path, [sample, SDK / "csharp/tests/UnityScene.cs"])
    for scene in [start(command, gateway) for _ in range(2)]:
        succeeds(scene)
