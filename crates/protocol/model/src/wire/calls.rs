//! The requests and responses between the cluster's processes.

use std::sync::Arc;
use std::time::Duration;

use muster_messages::cluster::v1::reserve_request::Wish as WireMode;
use muster_messages::cluster::v1::{self as pb, eject_request, notice};
use muster_types::{Epoch, Incarnation, MatchId, PlayerId, Shares, Slot};

use super::{
    Wire, convert, from_all, invalid, micros, parse, present, readable, required, texts, to_all,
};
use crate::calls::{
    ClusterInfo, Delivery, Destination, Ejection, Notice, Orders, Reservation, Reserve,
    ReserveMode, Transfer,
};
use crate::{Address, LogPart, Refusal, SessionId, View};

impl Wire for ClusterInfo {
    type Message = pb::ReportResponse;

    fn to_wire(&self) -> pb::ReportResponse {
        pb::ReportResponse {
            assignment: self.assignment.to_string(),
            fleet: to_all(&self.fleet),
            leader_url: self.leader.as_ref().map(Address::to_string),
            public_keys: self.public_keys.iter().map(|key| key.to_vec().into()).collect(),
            queue: self.orders.queue.as_ref().map(Wire::to_wire),
            capacity_thousandths: self.orders.capacity.map(Shares::thousandths),
        }
    }

    fn from_wire(response: pb::ReportResponse) -> Result<Self, Refusal> {
        let keys = response.public_keys.iter().map(|key| convert("public_keys", &key[..]));
        // Under a later release's rule nobody may be moved, so there is no server to move them to.
        let (assignment, fleet) = match response.assignment.parse() {
            Ok(assignment) => (assignment, from_all(response.fleet)?),
            Err(_) => Default::default(),
        };
        Ok(Self {
            assignment,
            fleet,
            leader: response.leader_url.as_deref().map(Address::new),
            public_keys: keys.collect::<Result<_, _>>()?,
            orders: Orders {
                queue: response.queue.map(Wire::from_wire).transpose()?,
                capacity: response.capacity_thousandths.map(Shares::from_thousandths),
            },
        })
    }
}

impl Wire for muster_admission::Settings {
    type Message = pb::QueueSettings;

    fn to_wire(&self) -> pb::QueueSettings {
        pb::QueueSettings {
            discipline: self.discipline.to_string(),
            aging_limit_us: micros(self.aging_limit),
            aging_basis: self.aging_basis.to_string(),
            seat_hold_us: micros(self.seat_hold),
            place_hold_us: micros(self.place_hold),
            max_length: self.max_queue_length as u64,
            retry_after_us: micros(self.retry_after),
            idle_limit_us: Some(micros(self.idle_limit)),
            max_admissions_per_second: self.max_admissions_per_second,
        }
    }

    fn from_wire(queue: pb::QueueSettings) -> Result<Self, Refusal> {
        Ok(Self {
            discipline: queue.discipline.parse().unwrap_or_default(),
            aging_limit: Duration::from_micros(queue.aging_limit_us),
            aging_basis: queue.aging_basis.parse().unwrap_or_default(),
            seat_hold: Duration::from_micros(queue.seat_hold_us),
            place_hold: Duration::from_micros(queue.place_hold_us),
            max_queue_length: convert("max_length", queue.max_length)?,
            retry_after: Duration::from_micros(queue.retry_after_us),
            idle_limit: queue
                .idle_limit_us
                .map_or(Self::default().idle_limit, Duration::from_micros),
            max_admissions_per_second: queue.max_admissions_per_second,
        })
    }
}

impl Wire for Transfer {
    type Message = pb::TransferRequest;

    fn to_wire(&self) -> pb::TransferRequest {
        pb::TransferRequest {
            session: Some(self.session.to_wire()),
            terms: Some(self.terms.to_wire()),
            waited_us: micros(self.waited),
            from_server: self.from.to_string(),
            target_server: match &self.to {
                Destination::SeatOn(server) => Some(server.to_string()),
                Destination::Anywhere => None,
            },
        }
    }

    fn from_wire(request: pb::TransferRequest) -> Result<Self, Refusal> {
        Ok(Self {
            session: required("session", request.session)?,
            terms: required("terms", request.terms)?,
            waited: Duration::from_micros(request.waited_us),
            from: parse("from_server", &request.from_server)?,
            to: match request.target_server {
                Some(name) => Destination::SeatOn(parse("target_server", &name)?),
                None => Destination::Anywhere,
            },
        })
    }
}

impl Wire for Reserve {
    type Message = pb::ReserveRequest;

    fn to_wire(&self) -> pb::ReserveRequest {
        let mode = match self.mode {
            ReserveMode::Existing => WireMode::Existing,
            ReserveMode::Seat => WireMode::Seat,
            ReserveMode::SeatOrPlace => WireMode::SeatOrPlace,
        };
        let (session, terms) = (Some(self.session.to_wire()), Some(self.terms.to_wire()));
        pb::ReserveRequest { session, wish: mode.into(), terms, waited_us: micros(self.waited) }
    }

    fn from_wire(request: pb::ReserveRequest) -> Result<Self, Refusal> {
        Ok(Self {
            mode: match request.wish() {
                WireMode::Existing => ReserveMode::Existing,
                WireMode::Seat => ReserveMode::Seat,
                WireMode::SeatOrPlace => ReserveMode::SeatOrPlace,
                WireMode::Unspecified => return Err(invalid("wish", "missing")),
            },
            session: required("session", request.session)?,
            terms: required("terms", request.terms)?,
            waited: Duration::from_micros(request.waited_us),
        })
    }
}

impl Wire for Reservation {
    type Message = pb::ReserveResponse;

    fn to_wire(&self) -> pb::ReserveResponse {
        pb::ReserveResponse { granted: self.granted, load: Some(self.load.to_wire()) }
    }

    fn from_wire(pb::ReserveResponse { granted, load }: Self::Message) -> Result<Self, Refusal> {
        Ok(Self { granted, load: required("load", load)? })
    }
}

impl Wire for Notice {
    type Message = pb::Notice;

    fn to_wire(&self) -> pb::Notice {
        let (session, kind) = match self {
            Self::Returned { session, arrival } => (
                Some(session),
                notice::Kind::Returned(notice::Returned { arrival: arrival.to_wire() }),
            ),
            Self::Queued(session) => (Some(session), notice::Kind::Queued(notice::Queued {})),
            Self::Away(session, is_away) => (Some(session), notice::Kind::Away(*is_away)),
            Self::LeftMatch(session, id) => (Some(session), notice::Kind::LeftMatch(id.0)),
            Self::Ended(session) => (Some(session), notice::Kind::Ended(notice::Ended {})),
            Self::Mirror(id, mirror, news) => {
                let (mirror, kind) = (mirror.0.into(), Some(news.to_wire()));
                (None, notice::Kind::Mirror(pb::MirrorNews { r#match: id.0, mirror, kind }))
            }
        };
        pb::Notice { session: session.map(Wire::to_wire), kind: Some(kind) }
    }

    fn from_wire(pb::Notice { session, kind }: pb::Notice) -> Result<Self, Refusal> {
        let session = required("session", session);
        Ok(match present("kind", kind)? {
            notice::Kind::Returned(returned) => {
                Self::Returned { session: session?, arrival: Wire::from_wire(returned.arrival)? }
            }
            notice::Kind::LeftMatch(id) => Self::LeftMatch(session?, MatchId(id)),
            notice::Kind::Away(is_away) => Self::Away(session?, is_away),
            notice::Kind::Queued(_) => Self::Queued(session?),
            notice::Kind::Ended(_) => Self::Ended(session?),
            notice::Kind::Mirror(pb::MirrorNews { r#match, mirror, kind }) => {
                Self::Mirror(MatchId(r#match), Wire::from_wire(mirror)?, required("kind", kind)?)
            }
        })
    }
}

impl Wire for (PlayerId, Ejection) {
    type Message = pb::EjectRequest;

    fn to_wire(&self) -> pb::EjectRequest {
        let &(PlayerId(player), ejection) = self;
        let cause = match ejection {
            Ejection::Kicked => eject_request::Cause::Kicked,
            Ejection::Banned => eject_request::Cause::Banned,
            Ejection::Deleted => eject_request::Cause::Deleted,
        };
        pb::EjectRequest { player, cause: cause.into() }
    }

    fn from_wire(request: pb::EjectRequest) -> Result<Self, Refusal> {
        let ejection = match request.cause() {
            eject_request::Cause::Kicked => Ejection::Kicked,
            eject_request::Cause::Banned => Ejection::Banned,
            eject_request::Cause::Deleted => Ejection::Deleted,
            eject_request::Cause::Unspecified => return Err(invalid("cause", "missing")),
        };
        Ok((PlayerId(request.player), ejection))
    }
}

impl Wire for (SessionId, View) {
    type Message = pb::View;

    fn to_wire(&self) -> pb::View {
        let (session, view) = self;
        pb::View {
            session: Some(session.to_wire()),
            party: Some(view.party.to_wire()),
            search: Some(view.search.to_wire()),
            result: view.result.as_deref().map(Wire::to_wire),
            away: view.away,
            room: view.room.as_deref().cloned(),
            rematch: view.rematch.as_deref().cloned(),
            watching: view.watching.as_deref().cloned(),
            watched_mirrors: texts(&view.watched_mirrors),
        }
    }

    fn from_wire(view: pb::View) -> Result<Self, Refusal> {
        let read = View {
            party: required("party", view.party)?,
            search: required("search", view.search)?,
            result: view.result.map(Wire::from_wire).transpose()?.map(Arc::new),
            away: view.away,
            room: view.room.map(Box::new),
            rematch: view.rematch.map(Box::new),
            watching: view.watching.map(Box::new),
            watched_mirrors: view.watched_mirrors.iter().map(|own| Address::new(own)).collect(),
        };
        Ok((required("session", view.session)?, read))
    }
}

impl Wire for LogPart {
    type Message = pb::append_logs_request::Part;

    fn to_wire(&self) -> Self::Message {
        Self::Message {
            r#match: self.id.0,
            first_slot: self.first.0,
            content: self.content.clone(),
        }
    }

    fn from_wire(part: Self::Message) -> Result<Self, Refusal> {
        Ok(Self { id: MatchId(part.r#match), first: Slot(part.first_slot), content: part.content })
    }
}

impl Wire for Delivery {
    type Message = pb::DeliverRequest;

    fn to_wire(&self) -> pb::DeliverRequest {
        pb::DeliverRequest {
            epoch: self.epoch.0,
            number: self.number,
            incarnation: self.incarnation.0,
            views: to_all(&self.views),
            matches: self.matches.iter().map(|spec| spec.to_wire()).collect(),
            ended: self.ended.iter().map(|id| id.0).collect(),
        }
    }

    fn from_wire(request: pb::DeliverRequest) -> Result<Self, Refusal> {
        Ok(Self {
            epoch: Epoch(request.epoch),
            number: request.number,
            incarnation: Incarnation(request.incarnation),
            views: readable("views", request.views),
            matches: readable("matches", request.matches).into_iter().map(Arc::new).collect(),
            ended: request.ended.into_iter().map(MatchId).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use muster_game::Ending;
    use muster_types::Generation;

    use super::*;
    use crate::{Departure, MatchReport, Whereabouts};

    /// No enum has this value yet.
    const LATER: i32 = 99;

    #[test]
    fn cluster_info_with_later_rules_still_names_the_leader_and_the_keys() {
        let queue = muster_admission::Settings { max_queue_length: 7, ..Default::default() };
        let server = pb::ServerView {
            name: "a".into(),
            load: Some(Default::default()),
            ..Default::default()
        };
        let cluster_info = ClusterInfo::from_wire(pb::ReportResponse {
            assignment: "later".into(),
            fleet: vec![server],
            leader_url: Some("http://leader".into()),
            public_keys: vec![vec![1; 32].into()],
            queue: Some(pb::QueueSettings { discipline: "later".into(), ..queue.to_wire() }),
            ..Default::default()
        })
        .unwrap();
        assert_eq!(cluster_info.leader, Some(Address::new("http://leader")));
        assert_eq!(cluster_info.public_keys, [[1; 32]]);
        assert_eq!((cluster_info.fleet, cluster_info.orders.queue), (Vec::new(), Some(queue)));
    }

    #[test]
    fn a_later_kind_costs_its_batch_nothing() {
        let session = SessionId { player: PlayerId(1), generation: Generation(1) };
        let ended = Notice::Ended(session).to_wire();
        let notices = vec![pb::Notice { kind: None, ..ended.clone() }, ended];
        assert_eq!(readable::<Notice>("notices", notices), [Notice::Ended(session)]);

        let views = vec![Default::default(), (session, View::default()).to_wire()];
        let request =
            pb::DeliverRequest { views, matches: vec![Default::default()], ..Default::default() };
        assert_eq!(Delivery::from_wire(request).unwrap().views, [(session, View::default())]);
    }

    #[test]
    fn a_later_ending_keeps_its_ranks_and_a_later_departure_is_one() {
        for (ranks, ending) in [(vec![1, 2], Ending::Reported), (vec![], Ending::Aborted)] {
            let request =
                pb::ConcludeRequest { ending: LATER, ranks: ranks.clone(), ..Default::default() };
            let verdict = MatchReport::from_wire(request).unwrap().verdict;
            assert_eq!((verdict.ending, verdict.ranks), (ending, ranks));
        }
        let message = pb::Whereabouts { gone: LATER, ..Default::default() };
        let (_, whereabouts) = <(Generation, Whereabouts)>::from_wire(message).unwrap();
        assert_eq!(whereabouts.gone, Some(Departure::Lost));
    }
}
