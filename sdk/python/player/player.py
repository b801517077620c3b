"""A whole player of a tiny `passthrough` game, in which everyone takes 60 steps.

Usage: player.py GATEWAY_URL MODE [lead | PARTY_CODE | host | room=ROOM_CODE]
"""

import secrets
import sys

import muster_client as muster

GOAL = 60
MOST_UNCONFIRMED = 8
STEP = b"\x00\xff"


def say(*words: object) -> None:
    print(*words, flush=True)


class Game:
    def __init__(self, client: muster.Client, reset: muster.Reset) -> None:
        assert reset.snapshot and reset.snapshot.history
        self.client, self.seat = client, reset.seat
        self.steps = [0] * len(reset.snapshot.seat_teams)
        self.is_under_way = self.has_reported = False
        for slot in reset.snapshot.history.slots:
            self.apply(slot)

    def apply(self, slot: muster.JudgedSlot) -> None:
        for event in slot.events:
            if event.input and event.input.payload == STEP:
                self.steps[event.seat] += 1

    def act(self, slot: muster.JudgedSlot) -> None:
        unconfirmed = len(self.client.list_unconfirmed().inputs)
        if unconfirmed < min(MOST_UNCONFIRMED, GOAL - self.steps[self.seat]):
            self.client.send_input(STEP)
        if self.steps[self.seat] >= 10 and not self.is_under_way:
            self.is_under_way = True
            say("playing", self.client.get_connection().server)
        if min(self.steps) >= GOAL and not self.has_reported:
            self.has_reported = True
            self.client.report_result([1, 2])
            ahead = (self.client.get_clock().match_slots or 0) - slot.slot
            say("steps", *self.steps)
            say("transport", int(self.client.get_connection().transport), "ahead", round(ahead))


def play(client: muster.Client, mode: str, party: str) -> None:
    say("player", client.login(muster.GuestCredentials(secrets.token_hex())).player_id)
    client.connect()
    game, has_searched = None, False
    for event in client.events():
        match event:
            case muster.Admitted() if party == "lead":
                client.create_party()
                say("code", client.share_code().code)
            case muster.Admitted() if party == "host":
                room = client.open_room(mode).room
                say("code", room and room.code)
            case muster.RoomState(members=[_, guest]) if party == "host" and guest.ready:
                client.start_room()
            case muster.Admitted() if party.startswith("room="):
                client.join_room(party.removeprefix("room="))
                client.set_ready(True)
            case muster.Admitted() if party:
                client.join_party(party)
            case muster.Admitted() | muster.PartyState(members=[_, _]) if (
                party in ("", "lead") and not has_searched
            ):
                has_searched = True
                client.find_match([mode], properties={"language": "Pythön"})
            case muster.MatchFound(match=muster.Match() as found):
                languages = (it.ticket_properties or muster.Properties() for it in found.seats)
                say("found", found.id, *(it.client.get("language") for it in languages))
                client.report_loaded()
            case muster.Reset():
                game = Game(client, event)
            case muster.Confirmed(slot=muster.JudgedSlot() as slot) if game:
                game.apply(slot)
                if slot.phase == muster.Phase.PLAYING:
                    game.act(slot)
            case muster.Host():
                say("host", event.seat)
                client.send_message(STEP)
            case muster.ReceivedMessage(payload=payload):
                say("message", event.from_seat, len(payload))
            case muster.Replay():
                say("replay", len(event.inputs))
            case muster.Reconnecting():
                say("reconnecting")
            case muster.MatchEnded(result=muster.MatchResult() as result):
                rating = client.get_profile().ratings.get("default", muster.PoolRating())
                say("ended", int(result.ending), *result.ranks, "rating", round(rating.rating))
                client.set_display_name("Pythön")
                board = client.get_leaderboard().leaderboard or muster.Leaderboard()
                for entry in board.entries:
                    say(
                        "listed",
                        entry.position,
                        entry.rank and entry.rank.points,
                        entry.display_name,
                    )
                client.leave()
            case muster.SessionEnded(error=error):
                if error:
                    raise muster.MusterError(error)
                return


def main(gateway: str, mode: str, party: str = "") -> None:
    with muster.Client(gateway) as client:
        try:
            play(client, mode, party)
        except muster.MusterError as error:
            say("refused", int(error.reason), error)
            sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
