"""The calls that a studio's backend makes with the backend token."""

import uuid

import grpc
from muster.backend.v1.feed_pb2 import FollowFeedRequest
from muster.backend.v1.feed_pb2_grpc import FeedServiceStub
from muster.backend.v1.matches_pb2 import MatchResult
from muster.backend.v1.players_pb2 import ImportedRating, ImportRatingsRequest, PlayerRef
from muster.backend.v1.players_pb2_grpc import PlayerServiceStub
from muster.backend.v1.tickets_pb2 import CreateTicketRequest, Entrant, Ticket, WatchTicketsRequest
from muster.backend.v1.tickets_pb2_grpc import TicketServiceStub
from muster.v1.matchmaking_pb2 import SearchEnded

from rpc import Fatal, bearer, follow, retry


class Studio:
    def __init__(self, matchmaker: grpc.aio.Channel, service_key: str) -> None:
        self._players = PlayerServiceStub(matchmaker)
        self._tickets = TicketServiceStub(matchmaker)
        self._feed = FeedServiceStub(matchmaker)
        self._key = bearer(service_key)
        self._position = 0  # A real backend stores this with what it has done about the entries.

    async def import_ratings(self, ratings: dict[str, float]) -> None:
        request = ImportRatingsRequest(
            ratings=[
                ImportedRating(player=PlayerRef(studio_id=account), rating=rating)
                for account, rating in ratings.items()
            ]
        )
        await retry(
            "import ratings",
            lambda: self._players.ImportRatings(request, metadata=self._key),
            patience=10,
        )

    async def find_match(self, account: str, mode: str) -> Ticket:
        """Opens a ticket, and returns it once it is assigned."""
        entrant = Entrant(player=PlayerRef(studio_id=account))
        ticket_id = str(uuid.uuid4())
        create = CreateTicketRequest(studio_ticket_id=ticket_id, players=[entrant], modes=[mode])
        await retry("open a ticket", lambda: self._tickets.CreateTicket(create, metadata=self._key))

        watch = WatchTicketsRequest(studio_ticket_ids=[ticket_id])
        async for update in follow(
            "watch a ticket", lambda: self._tickets.WatchTickets(watch, metadata=self._key)
        ):
            for ticket in update.tickets:
                if ticket.HasField("assigned"):
                    return ticket
                if ticket.HasField("ended"):
                    raise Fatal(f"the search ended: {SearchEnded.Cause.Name(ticket.ended.cause)}")
        raise Fatal("the matchmaker has forgotten the ticket")

    async def result_of(self, match_id: str) -> MatchResult:
        async for page in follow(
            "follow the feed",
            lambda: self._feed.FollowFeed(
                FollowFeedRequest(after=self._position), metadata=self._key
            ),
        ):
            for entry in page.entries:
                self._position = entry.position
                if entry.result.match_id == match_id:
                    return entry.result
        raise Fatal("the feed has ended")
