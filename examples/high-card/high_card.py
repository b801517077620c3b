"""High card: a game for two in `passthrough`, whose host keeps the secrets.

The host deals each player a hand in a private message. For each trick, both send the host a card,
and the host shows the two in an input. So everyone sees the tricks, and nobody the other's hand.

Usage: high_card.py GATEWAY_URL [play ROOM_CODE | watch ROOM_CODE]
"""

import json
import random
import secrets
import sys

import muster_client as muster

MODE = "passthrough-1v1"
TRICKS = 5
MATCHES = 2


def say(*words: object) -> None:
    print(*words, flush=True)


class Table:
    """One match, as a player or a spectator knows it."""

    def __init__(self, client: muster.Client, reset: muster.Reset) -> None:
        assert reset.snapshot and reset.snapshot.history
        self.client, self.seat = client, reset.seat
        self.is_playing = False
        self.host = reset.snapshot.host
        self.tricks: list[list[int]] = []
        self.hand: list[int] = []
        # Only the host knows these, by seat.
        self.hands: dict[int, list[int]] = {}
        self.laid: dict[int, int] = {}
        for slot in reset.snapshot.history.slots:
            self.follow(slot)

    def follow(self, slot: muster.JudgedSlot) -> None:
        known = (self.is_playing, len(self.tricks))
        self.is_playing = slot.phase == muster.Phase.PLAYING
        for event in slot.events:
            if event.input and not event.rejected:
                number, cards = json.loads(event.input.payload)
                # Two hosts may both show a trick, when one takes over from the other.
                if number == len(self.tricks):
                    self.tricks.append(cards)
                    self.laid.clear()
                    say("trick", *cards)
        if known != (self.is_playing, len(self.tricks)):
            self.move()

    def change_host(self, seat: int) -> None:
        """A new host has not heard what was said to the old one."""
        self.host = seat
        self.move()

    def move(self) -> None:
        if not self.is_playing or self.seat > 1:
            return
        if len(self.tricks) == TRICKS:
            lead = sum((first > second) - (first < second) for first, second in self.tricks)
            self.client.report_result([1 + (lead < 0), 1 + (lead > 0)])
        elif self.hand:
            self.tell_host({"trick": len(self.tricks), "card": self.hand[len(self.tricks)]})
        else:
            self.tell_host("deal")

    def tell_host(self, content: object) -> None:
        self.client.send_message(json.dumps(content).encode(), to_host=True)

    def hear(self, message: muster.ReceivedMessage) -> None:
        sender = message.from_seat
        match json.loads(message.payload):
            case "deal":
                hand = self.hands.setdefault(sender, random.sample(range(2, 15), TRICKS))
                self.client.send_message(json.dumps({"hand": hand}).encode(), to_seat=sender)
            case {"hand": hand} if sender == self.host and not self.hand:
                self.hand = hand
                say("hand", *hand)
                self.move()
            case {"trick": trick, "card": card} if trick == len(self.tricks):
                self.laid[sender] = card
                if len(self.laid) == 2:
                    shown = [trick, [self.laid[0], self.laid[1]]]
                    self.client.send_input(json.dumps(shown).encode(), untimed=True)


def enter_room(client: muster.Client, role: str, code: str) -> None:
    if role == "host":
        room = client.open_room(MODE).room
        say("code", room and room.code)
    else:
        client.join_room(code, spectate=role == "watch")
        say("joined")
    if role == "play":
        client.set_ready(True)


def run(client: muster.Client, role: str, code: str) -> None:
    client.login(muster.GuestCredentials(secrets.token_hex()))
    client.connect()
    table, has_started, finished = None, False, 0
    for event in client.events():
        match event:
            case muster.Admitted():
                enter_room(client, role, code)
            case muster.RoomState() if role == "host" and not has_started:
                has_started = any(member.ready for member in event.members)
                if has_started:
                    client.start_room()
            case muster.MatchFound(match=muster.Match() as found):
                say("playing", found.id)
                client.report_loaded()
            case muster.Watching(match=muster.Match() as watched):
                say("watching", watched.id)
            case muster.Reset():
                table = Table(client, event)
            case muster.Host() if table:
                table.change_host(event.seat)
            case muster.Confirmed(slot=muster.JudgedSlot() as slot) if table:
                table.follow(slot)
            case muster.ReceivedMessage() if table:
                table.hear(event)
            case muster.MatchEnded(result=muster.MatchResult() as result):
                say("ended", result.ending.name, *result.ranks)
                finished += 1
                if finished == MATCHES:
                    client.leave()
                elif role != "watch":
                    client.answer_rematch(result.match_id, accept=True)
            case muster.SessionEnded(error=error):
                if error:
                    raise muster.MusterError(error)
                return


def main(gateway: str, role: str = "host", code: str = "") -> None:
    with muster.Client(gateway) as client:
        try:
            run(client, role, code)
        except muster.MusterError as error:
            sys.exit(f"refused: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
