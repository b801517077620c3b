//! Servers, their loads, and the sessions on them.

use muster_admission::{Band, Load, Origin, Priority, ServerView};
use muster_messages::cluster::v1 as pb;
use muster_messages::v1;
use muster_types::{Demand, Generation, Incarnation, PlayerId, Rating, Shares};

use super::{Wire, convert, invalid, or_empty, parse, parse_all, region, required, texts};
use crate::calls::{Arrival, Terms};
use crate::{
    Address, Endpoints, Grant, Listing, Pass, Peer, QuicEndpoint, Refusal, SessionId, Side,
    VersionedLoad,
};

impl Wire for Peer {
    type Message = pb::Peer;

    fn to_wire(&self) -> pb::Peer {
        let (name, cluster_url) = (self.name.to_string(), self.address.to_string());
        pb::Peer {
            name,
            incarnation: self.incarnation.0,
            cluster_url,
            region: or_empty(self.region.as_ref()),
        }
    }

    fn from_wire(peer: pb::Peer) -> Result<Self, Refusal> {
        Ok(Self {
            name: parse("name", &peer.name)?,
            incarnation: Incarnation(peer.incarnation),
            address: Address::new(&peer.cluster_url),
            region: region(&peer.region)?,
        })
    }
}

impl Wire for VersionedLoad {
    type Message = pb::Load;

    fn to_wire(&self) -> pb::Load {
        let Load { capacity, used, waiting } = self.load;
        pb::Load {
            capacity_thousandths: capacity.thousandths(),
            used_thousandths: used.thousandths(),
            waiting: waiting as u64,
            version: self.version,
        }
    }

    fn from_wire(message: pb::Load) -> Result<Self, Refusal> {
        let [capacity, used] =
            [message.capacity_thousandths, message.used_thousandths].map(Shares::from_thousandths);
        let load = Load { capacity, used, waiting: convert("waiting", message.waiting)? };
        Ok(Self { version: message.version, load })
    }
}

impl Wire for Listing {
    type Message = pb::ReportRequest;

    fn to_wire(&self) -> pb::ReportRequest {
        let (peer, load) = (Some(self.peer.to_wire()), Some(self.load.to_wire()));
        let Endpoints { public, internal, quic } = &self.endpoints;
        let (public_url, internal_url) =
            (public.to_string(), internal.as_ref().map(Address::to_string));
        pb::ReportRequest {
            peer,
            load,
            public_url,
            internal_url,
            quic: quic.as_ref().map(Wire::to_wire),
        }
    }

    fn from_wire(request: pb::ReportRequest) -> Result<Self, Refusal> {
        let internal = request.internal_url.as_deref().map(Address::new);
        let quic = request.quic.map(Wire::from_wire).transpose()?;
        let endpoints = Endpoints { public: Address::new(&request.public_url), internal, quic };
        Ok(Self {
            peer: required("peer", request.peer)?,
            endpoints,
            load: required("load", request.load)?,
        })
    }
}

impl Wire for QuicEndpoint {
    type Message = v1::QuicEndpoint;

    fn to_wire(&self) -> v1::QuicEndpoint {
        let hashes = self.certificate_hashes.iter().map(|hash| hash.to_vec().into());
        v1::QuicEndpoint { url: self.url.to_string(), certificate_hashes: hashes.collect() }
    }

    fn from_wire(quic: v1::QuicEndpoint) -> Result<Self, Refusal> {
        let hashes =
            quic.certificate_hashes.iter().map(|hash| convert("certificate_hashes", &hash[..]));
        Ok(Self {
            url: Address::new(&quic.url),
            certificate_hashes: hashes.collect::<Result<_, _>>()?,
        })
    }
}

impl Wire for ServerView {
    type Message = pb::ServerView;

    fn to_wire(&self) -> pb::ServerView {
        pb::ServerView {
            name: self.name.to_string(),
            region: or_empty(self.region.as_ref()),
            rating_min: self.band.min.map(Rating::points),
            rating_max: self.band.max.map(Rating::points),
            load: Some(VersionedLoad { version: 0, load: self.load }.to_wire()),
        }
    }

    fn from_wire(view: pb::ServerView) -> Result<Self, Refusal> {
        let edge = |points: Option<f64>| points.map(|points| convert("band", points)).transpose();
        Ok(Self {
            name: parse("name", &view.name)?,
            region: region(&view.region)?,
            band: Band { min: edge(view.rating_min)?, max: edge(view.rating_max)? },
            load: required::<VersionedLoad>("load", view.load)?.load,
        })
    }
}

impl Wire for SessionId {
    type Message = pb::Session;

    fn to_wire(&self) -> pb::Session {
        pb::Session { player: self.player.0, generation: self.generation.0 }
    }

    fn from_wire(pb::Session { player, generation }: pb::Session) -> Result<Self, Refusal> {
        Ok(Self { player: PlayerId(player), generation: Generation(generation) })
    }
}

impl Wire for Demand {
    type Message = u32;

    fn to_wire(&self) -> u32 {
        self.thousandths().into()
    }

    fn from_wire(thousandths: u32) -> Result<Self, Refusal> {
        Self::from_thousandths(thousandths.into())
            .map_err(|_| invalid("demand_thousandths", "1 to 1000"))
    }
}

impl Wire for Priority {
    type Message = u32;

    fn to_wire(&self) -> u32 {
        self.0.into()
    }

    fn from_wire(priority: u32) -> Result<Self, Refusal> {
        priority.try_into().map(Self).map_err(|_| invalid("priority", "0 to 255"))
    }
}

impl Wire for Arrival {
    type Message = i32;

    fn to_wire(&self) -> i32 {
        i32::from(match self {
            Self::Fresh => pb::Arrival::Fresh,
            Self::Rejoining => pb::Arrival::Rejoining,
            Self::Migrated => pb::Arrival::Migrated,
        })
    }

    fn from_wire(arrival: i32) -> Result<Self, Refusal> {
        match convert("arrival", arrival)? {
            pb::Arrival::Fresh => Ok(Self::Fresh),
            pb::Arrival::Rejoining => Ok(Self::Rejoining),
            pb::Arrival::Migrated => Ok(Self::Migrated),
            pb::Arrival::Unspecified => Err(invalid("arrival", "missing")),
        }
    }
}

impl Wire for Terms {
    type Message = pb::Terms;

    fn to_wire(&self) -> pb::Terms {
        pb::Terms {
            demand_thousandths: self.demand.to_wire(),
            priority: self.priority.to_wire(),
            least_priority: self.least_priority.to_wire(),
            rating: self.rating.points(),
            preferred_servers: texts(&self.preferred),
            regions: texts(&self.regions),
            inside: self.side == Side::Inside,
            arrival: self.arrival.to_wire(),
            origin: self.origin.map(|Origin(bytes)| bytes.to_vec().into()).unwrap_or_default(),
        }
    }

    fn from_wire(terms: pb::Terms) -> Result<Self, Refusal> {
        Ok(Self {
            demand: Wire::from_wire(terms.demand_thousandths)?,
            priority: Wire::from_wire(terms.priority)?,
            least_priority: Wire::from_wire(terms.least_priority)?,
            rating: convert("rating", terms.rating)?,
            preferred: parse_all("preferred_servers", &terms.preferred_servers)?,
            regions: parse_all("regions", &terms.regions)?,
            side: if terms.inside { Side::Inside } else { Side::Outside },
            arrival: Wire::from_wire(terms.arrival)?,
            origin: terms.origin[..].try_into().ok().map(Origin),
        })
    }
}

impl Wire for Pass {
    type Message = pb::Pass;

    fn to_wire(&self) -> pb::Pass {
        let Grant { session, server, endpoint, quic } = &self.grant;
        let (session, server) = (Some(session.to_wire()), Some(server.to_wire()));
        let quic = quic.as_ref().map(Wire::to_wire);
        pb::Pass {
            session,
            server,
            public_url: endpoint.to_string(),
            token: self.token.clone(),
            quic,
        }
    }

    fn from_wire(
        pb::Pass { session, server, public_url, token, quic }: pb::Pass,
    ) -> Result<Self, Refusal> {
        let (session, server) = (required("session", session)?, required("server", server)?);
        let quic = quic.map(Wire::from_wire).transpose()?;
        Ok(Self {
            grant: Grant { session, server, endpoint: Address::new(&public_url), quic },
            token,
        })
    }
}
