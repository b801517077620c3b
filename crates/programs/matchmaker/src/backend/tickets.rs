use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use muster_matchmaker_core::Matchmaker;
use muster_matchmaker_core::backend::{CheckAnswer, Watched};
use muster_messages::Error;
use muster_messages::backend::v1 as pb;
use muster_messages::backend::v1::creation::Outcome;
use muster_model::Refusal;
use muster_model::wire::{millis, parse, present};
use muster_net::{Messages, encode};
use muster_process::Mailbox;
use prost::Message;

use super::{Backend, requests, views};

/// A watcher's news is split at this size, since gRPC clients take 4 MiB by default.
const RESPONSE_BYTES: usize = 1 << 20;

impl Backend {
    async fn create(
        &self,
        tickets: Vec<pb::CreateTicketRequest>,
    ) -> Result<Vec<Result<pb::Ticket, Refusal>>, Refusal> {
        let orders = tickets.into_iter().map(requests::order).collect();
        let outcomes =
            self.matchmaker.ask(|machine, now, reply| machine.create_tickets(now, orders, reply));
        Ok(outcomes.await?.into_iter().map(|outcome| outcome.map(views::ticket)).collect())
    }
}

impl Backend {
    pub(super) async fn create_ticket(
        &self,
        request: pb::CreateTicketRequest,
    ) -> Result<pb::CreateTicketResponse, Refusal> {
        let outcome = self.create(vec![request]).await?.pop();
        Ok(pb::CreateTicketResponse { ticket: Some(present("ticket", outcome)??) })
    }

    pub(super) async fn create_tickets(
        &self,
        request: pb::CreateTicketsRequest,
    ) -> Result<pb::CreateTicketsResponse, Refusal> {
        let tickets = requests::batch("tickets", request.tickets)?;
        let outcomes = self.create(tickets).await?.into_iter().map(creation).collect();
        Ok(pb::CreateTicketsResponse { outcomes })
    }

    pub(super) async fn create_match(
        &self,
        request: pb::CreateMatchRequest,
    ) -> Result<pb::CreateMatchResponse, Refusal> {
        let request = requests::given_match(request)?;
        let tickets =
            self.matchmaker.ask(|machine, now, reply| machine.create_match(now, request, reply));
        Ok(pb::CreateMatchResponse {
            tickets: tickets.await?.into_iter().map(views::ticket).collect(),
        })
    }

    pub(super) async fn get_ticket(
        &self,
        request: pb::GetTicketRequest,
    ) -> Result<pb::GetTicketResponse, Refusal> {
        let id = request.studio_ticket_id;
        let view = self.matchmaker.ask(move |machine, now, reply| machine.ticket(now, &id, reply));
        Ok(pb::GetTicketResponse { ticket: Some(views::ticket(view.await?)) })
    }

    pub(super) async fn watch_tickets(
        &self,
        request: pb::WatchTicketsRequest,
    ) -> Result<Messages, Refusal> {
        let ids = request.studio_ticket_ids;
        let unsettled = requests::batch("studio_ticket_ids", ids)?.into_iter().collect();
        let watch = Watch { matchmaker: self.matchmaker.clone(), unsettled, seen: 0 };
        let news = stream::try_unfold(watch, Watch::next);
        Ok(news
            .map_ok(|news| stream::iter(split(news)).map(|part| Ok(encode(&part))))
            .try_flatten()
            .boxed())
    }

    pub(super) async fn cancel_ticket(
        &self,
        request: pb::CancelTicketRequest,
    ) -> Result<pb::CancelTicketResponse, Refusal> {
        let id = request.studio_ticket_id;
        let view =
            self.matchmaker.ask(move |machine, now, reply| machine.cancel_ticket(now, &id, reply));
        Ok(pb::CancelTicketResponse { ticket: Some(views::ticket(view.await?)) })
    }

    pub(super) async fn answer_ready_check(
        &self,
        request: pb::AnswerReadyCheckRequest,
    ) -> Result<pb::AnswerReadyCheckResponse, Refusal> {
        let pb::AnswerReadyCheckRequest { studio_ticket_id: id, match_id, accept, player } =
            request;
        let player = player.map(|player| requests::player("player", Some(player))).transpose()?;
        let answer = CheckAnswer { id: parse("match_id", &match_id)?, accept, player };
        let view = (self.matchmaker)
            .ask(move |machine, now, reply| machine.answer_ready_check(now, &id, &answer, reply));
        Ok(pb::AnswerReadyCheckResponse { ticket: Some(views::ticket(view.await?)) })
    }
}

fn creation(outcome: Result<pb::Ticket, Refusal>) -> pb::Creation {
    let refused = |refusal: Refusal| {
        Outcome::Refusal(pb::Refusal {
            reason: Error::from(&refusal).reason().into(),
            message: refusal.to_string(),
            retry_after_ms: refusal.retry_after().map(millis),
        })
    };
    pb::Creation { outcome: Some(outcome.map_or_else(refused, Outcome::Ticket)) }
}

/// The state of one stream. It asks for more only as its reader reads, so it buffers nothing.
struct Watch {
    matchmaker: Mailbox<Matchmaker>,
    unsettled: BTreeSet<String>,
    seen: u64,
}

impl Watch {
    async fn next(mut self) -> Result<Option<(Watched, Self)>, Refusal> {
        if self.unsettled.is_empty() {
            return Ok(None);
        }
        let (names, seen) = (Vec::from_iter(self.unsettled.iter().cloned()), self.seen);
        let news = self
            .matchmaker
            .ask(move |machine, now, reply| machine.watch_tickets(now, &names, seen, reply));
        let news = news.await?;
        let settled =
            news.changed.iter().filter(|view| view.stage.is_settled()).map(|view| &*view.name);
        for name in settled.chain(news.unknown.iter().map(String::as_str)) {
            self.unsettled.remove(name);
        }
        self.seen = news.revision;
        Ok(Some((news, self)))
    }
}

fn split(Watched { changed, unknown, .. }: Watched) -> Vec<pb::WatchTicketsResponse> {
    let (mut responses, mut bytes) = (Vec::new(), 0);
    let mut response =
        pb::WatchTicketsResponse { tickets: Vec::new(), unknown_studio_ticket_ids: unknown };
    for ticket in changed.into_iter().map(views::ticket) {
        bytes += ticket.encoded_len();
        response.tickets.push(ticket);
        if bytes >= RESPONSE_BYTES {
            responses.push(std::mem::take(&mut response));
            bytes = 0;
        }
    }
    responses.extend(Some(response).filter(|rest| *rest != Default::default()));
    responses
}
