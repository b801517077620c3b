"""Muster's client, for bots, tests and tools."""

from ._calls import Calls
from ._core import MusterError as MusterError
from .messages import *


class Client(Calls):
    """One player. Each call waits for its answer, and raises `MusterError` for a refusal.

    Heartbeats and resuming go on in the background, whether or not the program polls.
    """
