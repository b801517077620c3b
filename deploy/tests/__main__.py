"""Builds the image once, runs scenarios on it, and removes what they made.

Needs root, Docker, Compose, Debian's docker-compose 1.29 too, iproute2, iptables, openssl, and the
ports 7400 to 7414 and 9090. The variables BUILD_IMAGE, RUNTIME_IMAGE, POSTGRES_IMAGE,
PROMETHEUS_IMAGE and NGINX_IMAGE replace the published images.
"""

import argparse
import signal
import sys
from pathlib import Path

from . import (
    backup,
    faults,
    image,
    one_host,
    public,
    regions,
    rolling_restart,
    several_hosts,
    upgrade,
)
from .commands import step

SCENARIOS = {
    "one-host": one_host.test,
    "backup": backup.test,
    "public": public.test,
    "rolling-restart": rolling_restart.test,
    "faults": faults.test,
    "regions": regions.test,
    "several-hosts": several_hosts.test,
    "upgrade": upgrade.test,
}
#: An upgrade compiles the last release from Git's history, which takes several minutes.
USUAL = [name for name in SCENARIOS if name != "upgrade"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="deploy/test-compose", description=__doc__)
    parser.add_argument(
        "scenario", nargs="*", help=f"{', '.join(SCENARIOS)} [default: all but upgrade]"
    )
    parser.add_argument(
        "--programs", type=Path, metavar="DIR", help="take the programs from here, and compile none"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.scenario) - set(SCENARIOS):
        parser.error(f"there is no scenario {', '.join(sorted(unknown))}")
    # Unwinding removes the containers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))

    with image.built(arguments.programs):
        for name in arguments.scenario or USUAL:
            step(name)
            SCENARIOS[name]()
    step("passed")


main()
