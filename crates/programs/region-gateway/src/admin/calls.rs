//! What every admin call passes on its way: the check of the role, and the audit log.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use muster_console::{AdminApi, method_name};
use muster_gateway_core::staff::{Operator, Role};
use muster_messages::Rpc;
use muster_model::Refusal;
use muster_net::{Handler, decode, encode};

use super::METHODS;
use super::audit::{Entry, Logging};
use crate::Node;

type Answer = BoxFuture<'static, Result<Bytes, Refusal>>;

/// A request, for a handler that must know who has made it.
pub(super) struct By<R>(pub(super) Operator, pub(super) R);

/// A handler's argument: a request, alone or with its operator.
pub(super) trait Argument: Send + 'static {
    type Rpc: Rpc;

    fn new(operator: Operator, request: Self::Rpc) -> Self;
}

impl<R: Rpc> Argument for R {
    type Rpc = R;

    fn new(_: Operator, request: R) -> Self {
        request
    }
}

impl<R: Rpc> Argument for By<R> {
    type Rpc = R;

    fn new(operator: Operator, request: R) -> Self {
        Self(operator, request)
    }
}

pub(super) trait AdminHandler<A: Argument>:
    for<'a> Handler<'a, Node, A, <A::Rpc as Rpc>::Response>
{
}

impl<A: Argument, H: for<'a> Handler<'a, Node, A, <A::Rpc as Rpc>::Response>> AdminHandler<A>
    for H
{
}

pub(super) struct Method {
    pub(super) path: &'static str,
    pub(super) name: &'static str,
    pub(super) role: Role,
    logging: Option<Logging>,
    handler: Box<dyn Fn(Arc<Node>, Operator, Bytes) -> Answer + Send + Sync>,
}

impl Method {
    pub(super) fn read<A: Argument>(role: Role, handler: impl AdminHandler<A>) -> Self {
        let handler = move |node: Arc<Node>, operator, request| -> Answer {
            Box::pin(async move {
                Ok(encode(&handler(&node, A::new(operator, decode(request)?)).await?))
            })
        };
        let (path, name) = (A::Rpc::METHOD, method_name::<A::Rpc>());
        Self { path, name, role, logging: None, handler: Box::new(handler) }
    }

    pub(super) fn logged<A: Argument>(role: Role, handler: impl AdminHandler<A>) -> Self {
        Self { logging: Some(Logging::EachCall), ..Self::read(role, handler) }
    }

    /// One job makes thousands of calls of such a method.
    pub(super) fn bulk<A: Argument>(role: Role, handler: impl AdminHandler<A>) -> Self {
        Self { logging: Some(Logging::EachMinute), ..Self::read(role, handler) }
    }

    pub(super) async fn call(
        &'static self,
        node: Arc<Node>,
        operator: Operator,
        request: Bytes,
    ) -> Result<Bytes, Refusal> {
        operator.require(self.role)?;
        let entry = self.logging.map(|logging| Entry::new(logging, &operator, self.name, &request));
        let Some(entry) = entry.transpose()?.flatten() else {
            return (self.handler)(node, operator, request).await;
        };
        // A caller who goes away must leave neither a change nor its entry half done.
        let work = tokio::spawn(async move {
            entry.around(&node, (self.handler)(node.clone(), operator, request)).await
        });
        work.await.unwrap_or(Err(Refusal::unavailable("the gateway is stopping")))
    }
}

impl AdminApi for Node {
    fn identify(&self, token: &str) -> Result<Operator, Refusal> {
        let owner = self.admin_token.accepts(token).then(Operator::with_admin_token);
        owner.or_else(|| self.shared.staff().identify(token)).ok_or(Refusal::InvalidToken)
    }

    fn call(self: Arc<Self>, operator: Operator, method: &str, request: Bytes) -> Answer {
        let method = METHODS.iter().find(|own| own.name == method);
        Box::pin(async move {
            method.ok_or_else(|| Refusal::no_such("method"))?.call(self, operator, request).await
        })
    }
}
