//! Calls over a WebSocket.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use http::Uri;
use muster_messages::socket::{self, ALL_CALLS, LARGEST_RESPONSE, Received};
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::TrySendError;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use tokio_util::task::AbortOnDropHandle;

use super::dialler::{Boxed, Destination, Dialler};
use super::{Call, Responses};
use crate::Error;

/// A socket counts as lost once this many messages wait for it, and a call once this many wait for the game.
const BACKLOG: usize = 4096;
/// A socket with calls under way is pinged after this long a silence, and has as long to answer.
const PROBE_AFTER: Duration = Duration::from_secs(15);

type Stream = WebSocketStream<Boxed>;

/// The connection closes once this and the responses of all its calls are dropped.
pub(crate) struct Socket {
    dialler: Dialler,
    to: Destination,
    uri: Uri,
    current: Mutex<Option<Arc<Opened>>>,
}

struct Opened {
    calls: Arc<Mutex<Calls>>,
    _task: AbortOnDropHandle<()>,
}

struct Calls {
    last_number: u64,
    open: BTreeMap<u64, mpsc::Sender<Received>>,
    outgoing: mpsc::Sender<Message>,
    failure: Option<Error>,
}

impl Socket {
    pub(super) fn new(dialler: Dialler, to: Destination, server: &str) -> Result<Self, Error> {
        let authority = to.uri.authority().map_or("", |authority| authority.as_str());
        let uri = format!("ws://{authority}{}", socket::path(server)).parse();
        let uri = uri.map_err(|_| Error::malformed("pass"))?;
        Ok(Self { dialler, to, uri, current: Mutex::default() })
    }

    pub(super) fn call(&self, Call { method, token, request, mut later }: Call) -> Responses {
        if let Err(error) = socket::check_size(&request) {
            return stream::iter([Err(error)]).boxed();
        }
        let (sender, mut answers) = mpsc::channel(BACKLOG);
        let opened = self.opened();
        let number = lock(&opened.calls)
            .start(sender, |number| socket::start(number, method, token.as_deref(), request));
        let call = Cancelling { opened, number };
        let responses = stream::poll_fn(move |context| {
            while let Some(Poll::Ready(Some(request))) =
                later.as_mut().map(|own| own.poll_recv(context))
            {
                call.send(request);
            }
            let answer = answers.poll_recv(context);
            answer.map(|answer| answer.unwrap_or_else(|| Err(call.failure())).transpose())
        });
        responses.boxed()
    }

    fn opened(&self) -> Arc<Opened> {
        let mut current = lock(&self.current);
        current.take_if(|opened| lock(&opened.calls).failure.is_some());
        let open = || {
            let (outgoing, waiting) = mpsc::channel(BACKLOG);
            let calls = Calls { last_number: 0, open: BTreeMap::new(), outgoing, failure: None };
            let calls = Arc::new(Mutex::new(calls));
            let connecting =
                Box::pin(connect(self.dialler.clone(), self.to.clone(), self.uri.clone()));
            let task = tokio::spawn(run(connecting, calls.clone(), waiting));
            Arc::new(Opened { calls, _task: AbortOnDropHandle::new(task) })
        };
        current.get_or_insert_with(open).clone()
    }
}

impl Calls {
    fn start(
        &mut self,
        answers: mpsc::Sender<Received>,
        message: impl FnOnce(u64) -> Bytes,
    ) -> u64 {
        self.last_number += 1;
        if self.failure.is_none() {
            self.open.insert(self.last_number, answers);
            self.send(Message::Binary(message(self.last_number)));
        }
        self.last_number
    }

    fn send(&mut self, message: Message) {
        if let Err(TrySendError::Full(_)) = self.outgoing.try_send(message) {
            self.fail(Error::unavailable("the connection takes nothing"));
        }
    }

    fn cancel(&mut self, number: u64) {
        if self.open.remove(&number).is_some() {
            self.send(Message::Binary(socket::cancel(number)));
        }
    }

    fn answer(&mut self, number: u64, answer: Received) {
        let is_last = !matches!(answer, Ok(Some(_)));
        if self.open.get(&number).is_some_and(|answers| answers.try_send(answer).is_err()) {
            self.cancel(number);
        } else if is_last {
            self.open.remove(&number);
        }
    }

    fn fail(&mut self, cause: Error) {
        self.failure.get_or_insert(cause);
        self.open.clear();
    }
}

/// A call that is cancelled when this is dropped.
struct Cancelling {
    opened: Arc<Opened>,
    number: u64,
}

impl Cancelling {
    fn send(&self, request: Bytes) {
        lock(&self.opened.calls).send(Message::Binary(socket::request(self.number, request)));
    }

    fn failure(&self) -> Error {
        let failure = lock(&self.opened.calls).failure.clone();
        failure.unwrap_or_else(|| Error::unavailable("the game does not read the stream"))
    }
}

impl Drop for Cancelling {
    fn drop(&mut self) {
        lock(&self.opened.calls).cancel(self.number);
    }
}

async fn connect(dialler: Dialler, to: Destination, uri: Uri) -> Result<Stream, Error> {
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_message_size(Some(LARGEST_RESPONSE))
        .max_frame_size(Some(LARGEST_RESPONSE));
    let connection = dialler.open(to, "http/1.1").await.map_err(Error::unreachable)?;
    Ok(client_async_with_config(uri, connection, Some(config)).await.map_err(Error::unreachable)?.0)
}

async fn run(
    connecting: impl Future<Output = Result<Stream, Error>>,
    calls: Arc<Mutex<Calls>>,
    waiting: mpsc::Receiver<Message>,
) {
    let running = async {
        let stream = timeout(PROBE_AFTER, connecting).await.map_err(|_| Error::unanswered())??;
        let (sink, messages) = stream.split();
        tokio::try_join!(write(sink, waiting), read(messages, &calls))
    };
    let failure = running.await.err().unwrap_or_else(Error::closed);
    lock(&calls).fail(failure);
}

async fn write(
    mut sink: SplitSink<Stream, Message>,
    mut waiting: mpsc::Receiver<Message>,
) -> Result<(), Error> {
    let mut messages = stream::poll_fn(|context| waiting.poll_recv(context)).map(Ok);
    sink.send_all(&mut messages).await.map_err(Error::unreachable)
}

async fn read(mut messages: SplitStream<Stream>, calls: &Mutex<Calls>) -> Result<(), Error> {
    let mut is_pinged = false;
    loop {
        let Ok(message) = timeout(PROBE_AFTER, messages.next()).await else {
            let mut calls = lock(calls);
            if std::mem::replace(&mut is_pinged, !calls.open.is_empty()) {
                return Err(Error::unanswered());
            } else if is_pinged {
                calls.send(Message::Ping(Bytes::new()));
            }
            continue;
        };
        is_pinged = false;
        let Message::Binary(message) =
            message.ok_or_else(Error::closed)?.map_err(Error::unreachable)?
        else {
            continue;
        };
        match socket::read_answer(message)? {
            Some((ALL_CALLS, end)) => return Err(end.err().unwrap_or_else(Error::closed)),
            Some((number, answer)) => lock(calls).answer(number, answer),
            None => {}
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
