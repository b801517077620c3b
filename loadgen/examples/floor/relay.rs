use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at};
use tokio_stream::wrappers::ReceiverStream;
use tonic::server::Grpc;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};
use tower::service_fn;

use crate::{Codec, Error, ROOM_SIZE, SLOT};

const BACKLOG: usize = 64;
/// Rooms' slots end at this many different moments, so that their sends do not queue.
const STAGGERS: u32 = 50;

pub(crate) async fn serve() -> Result<(), Error> {
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true));
    println!("http://{}", incoming.local_addr()?);
    let relay = Arc::new(Relay { started: Instant::now(), lobby: Mutex::default() });
    let service = service_fn(move |request| {
        let relay = relay.clone();
        let join = service_fn(move |inputs| std::future::ready(Ok(relay.join(inputs))));
        async { Ok::<_, Error>(Grpc::new(Codec::default()).streaming(join, request).await) }
    });
    Ok(Server::builder().serve_with_incoming(service, incoming).await?)
}

struct Relay {
    started: Instant,
    /// This holds how many players have come, and the room that is filling.
    lobby: Mutex<(usize, Arc<Mutex<Room>>)>,
}

#[derive(Default)]
struct Room {
    members: Vec<mpsc::Sender<Result<Bytes, Status>>>,
    inputs: BytesMut,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Relay {
    fn next_room(&self) -> Arc<Mutex<Room>> {
        let (arrivals, room) = &mut *lock(&self.lobby);
        if arrivals.is_multiple_of(ROOM_SIZE) {
            let stagger = SLOT * ((*arrivals / ROOM_SIZE) as u32 % STAGGERS) / STAGGERS;
            *room = Arc::default();
            tokio::spawn(forward_each_slot(room.clone(), self.started + stagger));
        }
        *arrivals += 1;
        room.clone()
    }
}

async fn forward_each_slot(room: Arc<Mutex<Room>>, first: Instant) {
    let mut slots = interval_at(first, SLOT);
    loop {
        slots.tick().await;
        let Room { members, inputs } = &mut *lock(&room);
        let data = inputs.split().freeze();
        if !data.is_empty() {
            members.retain(|member| member.try_send(Ok(data.clone())).is_ok());
        }
    }
}

impl Relay {
    fn join(
        &self,
        request: Request<Streaming<Bytes>>,
    ) -> Response<ReceiverStream<Result<Bytes, Status>>> {
        let (room, mut inputs) = (self.next_room(), request.into_inner());
        let (member, frames) = mpsc::channel(BACKLOG);
        lock(&room).members.push(member);
        tokio::spawn(async move {
            while let Ok(Some(data)) = inputs.message().await {
                lock(&room).inputs.extend_from_slice(&data);
            }
        });
        Response::new(ReceiverStream::new(frames))
    }
}
