//! A server's methods, apart from the transport that carries their calls.
//!
//! Authentication, limits, validation and refusals all happen in a method, or in what it is given.
//! A transport only finds the method by its name, and carries bytes.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use muster_messages::Rpc;
use muster_model::Refusal;
use muster_model::wire::invalid;
use muster_process::Wait;
use muster_secrets::Secret;
use prost::Message;

use crate::listener::Context;

/// One side of a call, as encoded messages.
pub type Messages = BoxStream<'static, Result<Bytes, Refusal>>;
/// Takes each later request of a call, or the reason that it cannot be read, and is dropped after the
/// last. If it gives a future, the next request waits for that.
pub type Inlet = Box<dyn FnMut(Result<Bytes, Refusal>) -> Option<Wait> + Send>;
type Answer<T = Messages> = BoxFuture<'static, Result<T, Refusal>>;
type Erased<T> = Arc<dyn Fn(Request<Bytes>) -> Answer<T> + Send + Sync>;

/// A method whose types are erased, so that each transport is compiled once for all of them.
#[derive(Clone)]
pub(crate) enum Method {
    OneRequest(Erased<Messages>),
    ManyRequests(Erased<(Messages, Inlet)>),
}

/// A call's message, with what is known of who sent it.
pub struct Request<T> {
    pub context: Context,
    pub message: T,
}

/// A handler's argument: a request's message, or the whole [`Request`].
pub trait Argument: Send + 'static {
    type Rpc: Rpc;

    fn from_request(request: Request<Self::Rpc>) -> Self;
}

impl<R: Rpc> Argument for R {
    type Rpc = R;

    fn from_request(request: Request<R>) -> Self {
        request.message
    }
}

impl<R: Rpc> Argument for Request<R> {
    type Rpc = R;

    fn from_request(request: Self) -> Self {
        request
    }
}

/// An `async fn(&S, A) -> Result<T, Refusal>`.
pub trait Handler<'a, S: 'a, A, T>:
    Fn(&'a S, A) -> Self::Future + Copy + Send + Sync + 'static
{
    type Future: Future<Output = Result<T, Refusal>> + Send + 'a;
}

impl<'a, S: 'a, A, T, F, U> Handler<'a, S, A, T> for F
where
    F: Fn(&'a S, A) -> U + Copy + Send + Sync + 'static,
    U: Future<Output = Result<T, Refusal>> + Send + 'a,
{
    type Future = U;
}

/// Some methods that share a state `S`, a guard and a limit.
pub struct Service<S> {
    state: Arc<S>,
    pub(crate) methods: Vec<(&'static str, Method)>,
    pub(crate) guard: Option<Secret>,
    pub(crate) message_limit: Option<usize>,
}

impl<S: Send + Sync + 'static> Service<S> {
    pub fn new(state: &Arc<S>) -> Self {
        Self { state: state.clone(), methods: Vec::new(), guard: None, message_limit: None }
    }

    /// Refuses the calls that lack this token, and ends those whose token is dropped from its file.
    #[must_use]
    pub fn guarded_by(self, secret: &Secret) -> Self {
        Self { guard: Some(secret.clone()), ..self }
    }

    /// Accepts messages of up to this many bytes, in place of the listener's usual limit.
    #[must_use]
    pub fn taking_up_to(self, bytes: usize) -> Self {
        Self { message_limit: Some(bytes), ..self }
    }

    #[must_use]
    pub fn unary<A: Argument>(
        self,
        handler: impl for<'a> Handler<'a, S, A, <A::Rpc as Rpc>::Response>,
    ) -> Self {
        self.encoded(A::Rpc::METHOD, move |state, request| async move {
            Ok(once(encode(&handler(&state, read(request)?).await?)))
        })
    }

    /// Adds a method that is answered with a stream of its responses.
    #[must_use]
    pub fn streaming<A: Argument>(self, handler: impl for<'a> Handler<'a, S, A, Messages>) -> Self {
        self.encoded(A::Rpc::METHOD, move |state, request| async move {
            handler(&state, read(request)?).await
        })
    }

    /// Adds a method that reads its one request itself.
    #[must_use]
    pub fn encoded<F: Future<Output = Result<Messages, Refusal>> + Send + 'static>(
        mut self,
        name: &'static str,
        handler: impl Fn(Arc<S>, Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self {
        let state = self.state.clone();
        let method = move |request| -> Answer { Box::pin(handler(state.clone(), request)) };
        self.methods.push((name, Method::OneRequest(Arc::new(method))));
        self
    }

    /// Adds a method that takes a stream of requests. Its handler is given the first.
    #[must_use]
    pub fn duplex<F: Future<Output = Result<(Messages, Inlet), Refusal>> + Send + 'static>(
        mut self,
        name: &'static str,
        handler: impl Fn(Arc<S>, Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self {
        let state = self.state.clone();
        let method = move |request| -> Answer<_> { Box::pin(handler(state.clone(), request)) };
        self.methods.push((name, Method::ManyRequests(Arc::new(method))));
        self
    }
}

fn read<A: Argument>(Request { context, message }: Request<Bytes>) -> Result<A, Refusal> {
    Ok(A::from_request(Request { context, message: decode(message)? }))
}

pub fn decode<T: Message + Default>(message: Bytes) -> Result<T, Refusal> {
    T::decode(message).map_err(|error| invalid("request", error))
}

pub fn encode(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

/// Gives the one response of a unary call.
pub fn once(response: Bytes) -> Messages {
    stream::iter([Ok(response)]).boxed()
}
