"""The copy of a match, and the inputs on their way to it. It outlasts streams, and has no I/O."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby

from muster.arena.v1.arena_pb2 import World
from muster.v1.play_pb2 import (
    PHASE_LOADING,
    Input,
    Inputs,
    InputsDropped,
    JudgedSlot,
    Resume,
    Snapshot,
    Welcome,
)

from player import arena
from player.stream import Broken
from rpc import Fatal


class Replica:
    def __init__(self, seed: int) -> None:
        self.seat = 0
        self.world = World()
        self.phase = PHASE_LOADING
        self.confirmed: Resume | None = None
        self._seed = seed
        self._mirror = 0
        self._last_sequence = 0
        self._kept: deque[Input] = deque(maxlen=32)

    def welcome(self, welcome: Welcome) -> None:
        self.seat, self._mirror = welcome.seat, welcome.mirror
        self._last_sequence = max(self._last_sequence, welcome.last_sequence)

    def reset(self, snapshot: Snapshot) -> None:
        self.world = World.FromString(snapshot.game)
        self._confirm(snapshot)
        self._forget(0, snapshot.judged_sequence)

    def apply(self, slot: JudgedSlot) -> None:
        assert self.confirmed, "the first welcome has a snapshot"
        if slot.slot <= self.confirmed.slot:  # The old stream brought it during a move.
            if slot.slot == self.confirmed.slot and slot.state_hash != self.confirmed.state_hash:
                raise Broken(f"two servers differ on slot {slot.slot}")
            return
        if slot.slot != self.confirmed.slot + 1:
            raise Fatal(f"slot {slot.slot} came after slot {self.confirmed.slot}")
        for event in slot.events:
            if event.seat == self.seat and event.HasField("input"):
                self._forget(0, event.input.sequence)
            if not event.rejected:
                arena.apply(self.world, event, self._seed)
        if slot.phase != PHASE_LOADING:
            arena.step(self.world, self._seed)
        if arena.state_hash(self.world) != slot.state_hash:
            raise Fatal(f"the rules here and the server's differ at slot {slot.slot}")
        self._confirm(slot)

    def drop(self, dropped: InputsDropped) -> None:
        self._forget(dropped.first_sequence, dropped.last_sequence)

    def submit(self, payload: bytes, stamp_ms: int) -> Inputs:
        self._last_sequence += 1
        self._kept.append(Input(sequence=self._last_sequence, payload=payload))
        return Inputs(first_sequence=self._last_sequence, payloads=[payload], stamps_ms=[stamp_ms])

    def unconfirmed(self) -> Iterator[Inputs]:
        """What to send again on a new stream: a batch for each run of consecutive numbers."""
        for _, run in groupby(enumerate(self._kept), lambda pair: pair[1].sequence - pair[0]):
            inputs = [kept for _, kept in run]
            yield Inputs(first_sequence=inputs[0].sequence, payloads=[i.payload for i in inputs])

    def _confirm(self, last: JudgedSlot | Snapshot) -> None:
        self.phase = last.phase
        self.confirmed = Resume(slot=last.slot, state_hash=last.state_hash, mirror=self._mirror)

    def _forget(self, first: int, last: int) -> None:
        for kept in [kept for kept in self._kept if first <= kept.sequence <= last]:
            self._kept.remove(kept)
