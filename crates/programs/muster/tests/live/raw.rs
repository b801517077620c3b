//! Public calls without the client library, which would retry them and keep them within bounds.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use muster_grpc::{Codec, error_of, status_of};
use muster_messages::v1::open_session_response::Item;
use muster_messages::{Error, backend, socket, v1};
use prost::Message;
use prost::bytes::Bytes;
use prost_types::{FileDescriptorProto, FileDescriptorSet};
use tonic::transport::Channel;
use tonic::{Request, Status};

use crate::socket::{Socket, Way};

/// The files of `muster.v1` and `muster.backend.v1`.
pub(crate) static PUBLIC_FILES: LazyLock<Vec<FileDescriptorProto>> = LazyLock::new(|| {
    let files = |set: &[u8]| FileDescriptorSet::decode(set).unwrap().file;
    let imported = |file: &FileDescriptorProto| file.package() != "muster.backend.v1";
    let own = files(backend::v1::DESCRIPTORS).into_iter().filter(|file| !imported(file));
    files(v1::DESCRIPTORS).into_iter().chain(own).collect()
});

pub(crate) fn encoded(message: impl Message) -> Bytes {
    message.encode_to_vec().into()
}

/// A call's responses, whatever carries them.
pub(crate) struct Answers(pub(crate) BoxStream<'static, Result<Bytes, Status>>);

impl Answers {
    pub(crate) async fn message(&mut self) -> Result<Option<Bytes>, Status> {
        self.0.next().await.transpose()
    }
}

/// A connection and a token. A method is named without its package, as `AuthService/Login`.
#[derive(Clone)]
pub(crate) struct Caller {
    channel: Channel,
    url: String,
    /// On a socket, each call has a connection of its own.
    way: Way,
    quic: Option<v1::QuicEndpoint>,
    /// None is sent if it is empty.
    pub(crate) token: String,
    /// The address that a proxy would name as the caller's.
    forwarded_for: Option<String>,
}

impl Caller {
    pub(crate) fn new(url: &str) -> Self {
        let channel = Channel::from_shared(url.to_owned()).unwrap().connect_lazy();
        Self {
            channel,
            url: url.into(),
            way: Way::Grpc,
            quic: None,
            token: String::new(),
            forwarded_for: None,
        }
    }

    pub(crate) fn over(self, way: Way) -> Self {
        Self { way, ..self }
    }

    /// Opens a socket to the listener, unless gRPC is the way there.
    pub(crate) async fn socket(&self) -> Option<Socket> {
        match (self.way, &self.quic) {
            (Way::WebSocket, _) => Some(Socket::web(&self.url).await),
            (Way::Quic, Some(quic)) => Some(Socket::quic(quic).await),
            _ => None,
        }
    }

    pub(crate) fn presenting(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// Calls as a proxy does for the host `192.0.2.<host>`.
    pub(crate) fn forwarding_for(&self, host: u8) -> Self {
        Self { forwarded_for: Some(format!("192.0.2.{host}")), ..self.clone() }
    }

    pub(crate) async fn open(
        &self,
        method: &str,
        messages: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<Answers, Status> {
        let service = method.split_once('/').unwrap().0;
        let file = PUBLIC_FILES.iter().find(|it| it.service.iter().any(|it| it.name() == service));
        let path = format!("/{}.{method}", file.unwrap().package());
        if let Some(socket) = self.socket().await {
            return Ok(self.open_on(socket, &path, messages.boxed()).await);
        }
        let mut request = Request::new(messages);
        if !self.token.is_empty() {
            let bearer = format!("Bearer {}", self.token).parse().unwrap();
            request.metadata_mut().insert("authorization", bearer);
        }
        if let Some(address) = &self.forwarded_for {
            request.metadata_mut().insert("x-forwarded-for", address.parse().unwrap());
        }
        let mut client = tonic::client::Grpc::new(self.channel.clone());
        client.ready().await.map_err(|error| Status::from_error(error.into()))?;
        let responses = client.streaming(request, path.parse().unwrap(), Codec).await?;
        Ok(Answers(responses.into_inner().boxed()))
    }

    async fn open_on(
        &self,
        mut socket: Socket,
        path: &str,
        mut requests: BoxStream<'static, Bytes>,
    ) -> Answers {
        let first = requests.next().await.unwrap_or_default();
        socket.send(socket::start(1, path, Some(&self.token), first)).await;
        let responses = stream::try_unfold(
            (socket, requests.fuse()),
            async |(mut socket, mut requests)| {
                let answer = loop {
                    tokio::select! {
                        Some(request) = requests.next() => socket.send(socket::request(1, request)).await,
                        answer = socket.receive() => break answer,
                    }
                };
                let (_, answer) = answer.ok_or_else(|| Status::unknown("the socket has closed"))?;
                Ok(answer
                    .map_err(|error| status_of(&error))?
                    .map(|response| (response, (socket, requests))))
            },
        );
        Answers(responses.boxed())
    }

    /// Gives the answer, or the first message of a stream.
    pub(crate) async fn send(&self, method: &str, request: Bytes) -> Result<Bytes, Status> {
        let mut answers = self.open(method, tokio_stream::once(request)).await?;
        answers.message().await?.ok_or_else(|| Status::unknown("no answer came"))
    }

    /// Makes a call that must succeed.
    pub(crate) async fn call<R: Message + Default>(
        &self,
        method: &str,
        request: impl Message,
    ) -> R {
        let answer = self.send(method, encoded(request)).await;
        R::decode(answer.unwrap_or_else(|status| panic!("{method}: {status}"))).unwrap()
    }

    pub(crate) async fn tell(&self, method: &str, request: impl Message) {
        self.call::<()>(method, request).await;
    }

    pub(crate) async fn login(
        &self,
        request: v1::LoginRequest,
    ) -> Result<v1::LoginResponse, Error> {
        let answer = self.send("AuthService/Login", encoded(request)).await;
        Ok(v1::LoginResponse::decode(answer.map_err(|status| error_of(&status))?).unwrap())
    }

    /// Gives a guest's id, and this connection with their token.
    pub(crate) async fn log_in(&self, name: &str) -> (String, Self) {
        let answer: v1::LoginResponse = self.call("AuthService/Login", guest_login(name)).await;
        (answer.player_id, self.presenting(&answer.token))
    }
}

pub(crate) fn client_info() -> Option<v1::ClientInfo> {
    Some(v1::ClientInfo { protocol_version: 1, ..Default::default() })
}

pub(crate) fn device(name: &str) -> v1::GuestCredentials {
    v1::GuestCredentials { device_secret: format!("the device of {name:16}") }
}

pub(crate) fn guest_login(name: &str) -> v1::LoginRequest {
    let credentials = Some(v1::login_request::Credentials::Guest(device(name)));
    v1::LoginRequest { client: client_info(), credentials }
}

/// A guest who has a session.
#[derive(Clone)]
pub(crate) struct Player {
    pub(crate) id: String,
    pub(crate) gateway: Caller,
    pub(crate) server: Caller,
}

impl Player {
    /// Logs in and takes a seat, or a place in a queue.
    pub(crate) async fn connect(gateway: &Caller, name: &str) -> Result<Self, Status> {
        let (id, gateway) = gateway.log_in(name).await;
        let answer = gateway.send("GatewayService/Connect", Bytes::new()).await?;
        let pass = v1::ConnectResponse::decode(answer).unwrap().session_pass.unwrap();
        let server = Caller::new(&pass.endpoint.unwrap().url).presenting(&pass.token);
        let server = Caller { quic: pass.quic, ..server.over(gateway.way) };
        let player = Self { id, gateway, server };
        player.state().await;
        Ok(player)
    }

    pub(crate) async fn state(&self) -> v1::SessionState {
        let first: v1::OpenSessionResponse =
            self.server.call("SessionService/OpenSession", ()).await;
        let Some(Item::State(state)) = first.item else { panic!("{first:?}") };
        state
    }

    /// Looks at the session until `pick` takes something from it.
    pub(crate) async fn await_state<T>(&self, pick: impl Fn(v1::SessionState) -> Option<T>) -> T {
        loop {
            if let Some(picked) = pick(self.state().await) {
                return picked;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    /// Gives the new party's id and code.
    pub(crate) async fn lead_party(&self) -> (String, String) {
        let party: v1::CreatePartyResponse = self.server.call("PartyService/CreateParty", ()).await;
        let shared: v1::ShareCodeResponse = self.server.call("PartyService/ShareCode", ()).await;
        (party.party_id, shared.code)
    }

    pub(crate) async fn leave(&self) {
        self.server.tell("SessionService/Leave", ()).await;
    }
}
