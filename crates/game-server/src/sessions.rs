//! The service by which a client holds its session.

use muster_cluster::server::{GameServer, SessionItem};
use muster_proto::v1;
use muster_proto::v1::session_service_server::SessionService;
use muster_runtime::Rpc;
use muster_runtime::wire::{respond, session_item};
use tonic::Request;

use crate::Node;
use crate::outlets::Outlet;

#[tonic::async_trait]
impl SessionService for Node {
    type OpenSessionStream = Outlet<Box<SessionItem>, v1::OpenSessionResponse>;

    async fn open_session(
        &self,
        request: Request<v1::OpenSessionRequest>,
    ) -> Rpc<Self::OpenSessionStream> {
        respond(async {
            let (id, seen, server) =
                (self.caller(&request)?, request.get_ref().after, self.server.clone());
            let outlet = self.sessions.open(
                |item| session_item(*item),
                move |stream| {
                    server.resume(Box::new(move |server: &mut GameServer, now| {
                        server.detach(now, id, stream)
                    }));
                },
            );
            let stream = outlet.id;
            self.server.with(move |server, now| server.open(now, id, stream, seen)).await?;
            Ok(outlet)
        })
        .await
    }

    async fn heartbeat(
        &self,
        request: Request<v1::HeartbeatRequest>,
    ) -> Rpc<v1::HeartbeatResponse> {
        respond(async {
            let id = self.caller(&request)?;
            self.server.with(move |server, now| server.heartbeat(now, id)).await?;
            Ok(v1::HeartbeatResponse { server_time_us: muster_runtime::wall_clock_micros() })
        })
        .await
    }

    async fn leave(&self, request: Request<v1::LeaveRequest>) -> Rpc<v1::LeaveResponse> {
        respond(async {
            let id = self.caller(&request)?;
            self.server.wait(move |server, now| server.leave(now, id)).await?;
            Ok(v1::LeaveResponse {})
        })
        .await
    }
}
