//! A public call, and a moment at which a request for it would succeed.

use std::fmt;
use std::time::Duration;

use muster_messages::v1::{self, play_request, play_response};
use prost::Message;
use prost::bytes::Bytes;
use prost_types::DescriptorProto;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use super::changes::{is_kind, message_type};
use crate::raw::{Caller, PUBLIC_FILES, Player, encoded};
use crate::socket::Way;

const PLAY: &str = "PlayService/Play";
const AT_GATEWAYS: [&str; 3] = ["AuthService", "GatewayService", "ProfileService"];
const PATIENCE: Duration = Duration::from_secs(20);

/// A public RPC, with one kind of request if it has several.
#[derive(Clone)]
pub(super) struct Call {
    pub(super) method: String,
    pub(super) kind: Option<&'static str>,
    pub(super) request: &'static DescriptorProto,
}

impl Call {
    /// Gives every call in the protocol's descriptors that can come this way.
    pub(super) fn over(way: Way) -> Vec<Self> {
        let mut calls = Vec::new();
        let files =
            PUBLIC_FILES.iter().filter(|file| way == Way::Grpc || file.package() == "muster.v1");
        let services = files.flat_map(|file| &file.service);
        for service in services.filter(|own| way != Way::Quic || !AT_GATEWAYS.contains(&own.name()))
        {
            for rpc in &service.method {
                let (method, request) =
                    (format!("{}/{}", service.name(), rpc.name()), message_type(rpc.input_type()));
                let kinds = request.field.iter().filter(|it| is_kind(it)).map(|it| Some(it.name()));
                let mut kinds: Vec<_> = kinds.collect();
                kinds.resize(kinds.len().max(1), None);
                calls.extend(kinds.into_iter().map(|kind| Self {
                    method: method.clone(),
                    kind,
                    request,
                }));
            }
        }
        calls
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.method, self.kind.map(|it| format!(".{it}")).unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Listener {
    Gateway,
    GameServer,
    Backend,
}

pub(super) struct Scene {
    pub(super) listener: Listener,
    pub(super) caller: Caller,
    pub(super) request: Bytes,
    /// For a play request that is not the first of its stream.
    pub(super) after: Option<Bytes>,
    /// Who must leave afterwards.
    pub(super) players: Vec<Player>,
}

/// All that a server said, and how the call ended.
pub(super) struct Answer {
    pub(super) heard: Vec<u8>,
    pub(super) refusal: Option<Status>,
}

impl Scene {
    pub(super) async fn perform(&self, call: &Call, caller: &Caller, request: Bytes) -> Answer {
        let mut heard = Vec::new();
        let exchange = async {
            if call.method == PLAY {
                return self.play(call, caller, request, &mut heard).await;
            }
            caller.send(&call.method, request).await.map(|answer| heard.extend(answer))
        };
        let outcome = tokio::time::timeout(PATIENCE, exchange).await;
        let refusal = outcome.unwrap_or_else(|_| Err(Status::unknown("the call hangs"))).err();
        heard.extend(refusal.iter().flat_map(|status| status.message().bytes()));
        Answer { heard, refusal }
    }

    /// Joins, sends the request and leaves, so that the stream ends whatever became of the request.
    async fn play(
        &self,
        call: &Call,
        caller: &Caller,
        request: Bytes,
        heard: &mut Vec<u8>,
    ) -> Result<(), Status> {
        let left = play_message(play_request::Kind::Left(v1::Left {}));
        let mut requests = self.after.clone().into_iter().chain([request, left]);
        let (sender, receiver) = mpsc::unbounded_channel();
        _ = sender.send(requests.next().unwrap());
        let mut responses = caller.open(PLAY, UnboundedReceiverStream::new(receiver)).await?;
        let mut welcomed = false;
        while let Some(response) = responses.message().await? {
            heard.extend(&response);
            match v1::PlayResponse::decode(response).unwrap().kind {
                Some(play_response::Kind::Welcome(_)) => welcomed = true,
                Some(play_response::Kind::Ping(v1::Ping { token, .. })) if welcomed => {
                    // An echo counts only with its ping's token. Encodings that are joined merge.
                    let echo = play_request::Kind::Echo(v1::Echo { token, ..Default::default() });
                    let mut lead = (call.kind == Some("echo")).then(|| play_message(echo));
                    for request in requests.by_ref() {
                        let lead = lead.take().unwrap_or_default();
                        _ = sender.send([&lead[..], &request[..]].concat().into());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) async fn clear(&self) {
        for player in &self.players {
            player.leave().await;
        }
    }
}

pub(super) fn play_message(kind: play_request::Kind) -> Bytes {
    encoded(v1::PlayRequest { kind: Some(kind) })
}
