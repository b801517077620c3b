#!/usr/bin/env python3
"""Compares loadgen's emulated loss with real loss in the kernel, and prints a table.

It needs root, iproute2 and nftables. It makes two network namespaces, joins them by a delaying
tunnel, and has nftables drop packets there. It touches no other network, and removes both."""

import argparse
import collections
import fcntl
import json
import os
import select
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from servers import running, wait_for

ROUND_TRIP_MS, LOSS_PERCENT = 80, 2
SERVERS, PLAYERS = "192.0.2.1", "192.0.2.2"
TUNSETIFF, IFF_TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
DROP = f"""table inet loss {{ chain input {{ type filter hook input priority 0;
    iifname != "lo" numgen random mod 100 < {LOSS_PERCENT} drop; }}; }}"""


@contextmanager
def host(name: str, address: str) -> Iterator[int]:
    """Makes a namespace with a lossy tunnel device of the same name, and gives the device's far end."""
    subprocess.run(["ip", "netns", "add", name], check=True)
    device = os.open("/dev/net/tun", os.O_RDWR)
    try:
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TUN_WITHOUT_HEADER))
        subprocess.run(["ip", "link", "set", name, "netns", name], check=True)
        steps = f"address add {address}/24 dev {name}\nlink set {name} up\nlink set lo up\n"
        subprocess.run(["ip", "-n", name, "-batch", "-"], input=steps, text=True, check=True)
        subprocess.run([*within(name), "nft", "--file", "-"], input=DROP, text=True, check=True)
        yield device
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)


def within(name: str) -> list[str]:
    return ["ip", "netns", "exec", name]


def delay(source: int, target: int) -> None:
    """Passes packets on after half a round trip. Not every kernel has netem."""
    packets: collections.deque[tuple[float, bytes]] = collections.deque()
    while True:
        wait = max(packets[0][0] - time.monotonic(), 0) if packets else None
        if select.select([source], [], [], wait)[0]:
            packets.append((time.monotonic() + ROUND_TRIP_MS / 2000, os.read(source, 2048)))
        while packets and packets[0][0] <= time.monotonic():
            os.write(target, packets.popleft()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path("target/release"))
    parser.add_argument("--duration", default="2m")
    args = parser.parse_args()
    programs: Path = args.programs.resolve()
    servers, players = (f"muster-{side}{os.getpid()}" for side in "sp")
    cases = [(transport, by) for transport in ("quic", "grpc") for by in ("kernel", "loadgen")]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ends = [stack.enter_context(host(*own)) for own in [(servers, SERVERS), (players, PLAYERS)]]
        for direction in ends, ends[::-1]:
            threading.Thread(target=delay, args=direction, daemon=True).start()
        modes = [f"--set=modes.{transport}-{by}.game=passthrough" for transport, by in cases]
        up = [*within(servers), str(programs / "muster"), "up", "--servers=1", f"--host={SERVERS}"]
        stack.enter_context(running([*up, *modes], folder, folder / "up.log"))
        if not wait_for(lambda: "ready gateway=" in (folder / "up.log").read_text(), 30):
            raise SystemExit((folder / "up.log").read_text())

        network = f"{{ round_trip = '{ROUND_TRIP_MS}ms', loss = {LOSS_PERCENT / 100} }}"
        (folder / "loadgen.toml").write_text(f"network = 'far'\nnetworks.far = {network}")
        (folder / "kernel.toml").write_text("")
        loads = []
        for transport, by in cases:
            name = f"{transport}-{by}"
            command = [*within(players if by == "kernel" else servers), str(programs / "loadgen")]
            command += ["run", f"{by}.toml", f"--gateway=http://{SERVERS}:7400", "--players=20"]
            command += [f"--duration={args.duration}", f"--mode={name}", f"--json={name}.json"]
            command += [f"--transport={transport}"]
            loads.append(stack.enter_context(running(command, folder, folder / f"{name}.log")))

        print("| Transport | Loss by | To peer p50 | p95 | p99 | Late |")
        print("| --- | --- | ---: | ---: | ---: | ---: |")
        for (transport, by), load in zip(cases, loads, strict=True):
            if load.wait() != 0:
                raise SystemExit((folder / f"{transport}-{by}.log").read_text())
            report = json.loads((folder / f"{transport}-{by}.json").read_text())
            times = [f"{report['input_to_peer_ms'][key]:.0f} ms" for key in ("p50", "p95", "p99")]
            late = report["inputs"]["late"] / report["inputs"]["sent"]
            print(f"| `{transport}` | {by} | {' | '.join(times)} | {late:.2%} |")


if __name__ == "__main__":
    main()
