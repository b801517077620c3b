//! The calls that the client answers by itself.

use std::time::Duration;

use bytes::Bytes;
use muster_messages::sdk::v1::{self as sdk, Transport};
use muster_messages::v1::Reason;
use muster_messages::{Error, Rpc};
use muster_types::{Slot, Time};
use prost::Message;

use super::calls::{no_session, no_such_method, read};
use super::playing::Playing;
use crate::client::Client;
use crate::io::Id;
use crate::play::Play;
use crate::session::Session;

/// What one such call can reach.
pub(super) struct Scope<'a> {
    pub(super) client: &'a mut Client,
    pub(super) now: Time,
    pub(super) session: Option<Id>,
    pub(super) playing: Option<&'a mut Playing>,
    pub(super) over_tcp: Transport,
}

impl Scope<'_> {
    pub(super) fn call(mut self, method: &str, request: Bytes) -> Result<Bytes, Error> {
        match method {
            sdk::GetTokenRequest::METHOD => {
                let token = self.client.token().unwrap_or_default().into();
                return Ok(encode(sdk::GetTokenResponse { token }));
            }
            sdk::GetConnectionRequest::METHOD => return self.connection().map(encode),
            sdk::GetClockRequest::METHOD => return self.clock().map(encode),
            sdk::SendInputRequest::METHOD => return self.send(read(request)?).map(encode),
            sdk::ListUnconfirmedRequest::METHOD => {
                let inputs = self.playing.map(|playing| playing.unconfirmed()).unwrap_or_default();
                return Ok(encode(sdk::ListUnconfirmedResponse { inputs }));
            }
            sdk::SendMessageRequest::METHOD => {
                let (playing, play) = self.play()?;
                playing.send_message(play, read(request)?)?;
            }
            sdk::ReconnectRequest::METHOD => self.session()?.reconnect(),
            sdk::ReportLoadedRequest::METHOD => self.play()?.1.loaded(),
            sdk::ReportPredictionErrorRequest::METHOD => {
                let sdk::ReportPredictionErrorRequest { distance } = read(request)?;
                if !(0.0..f32::INFINITY).contains(&distance) {
                    return Err(Error::new(Reason::InvalidRequest, "distance: must be 0 or more"));
                }
                self.play()?.1.report_prediction_error(distance);
            }
            sdk::UploadCheckpointRequest::METHOD => {
                let sdk::UploadCheckpointRequest { slot, state } = read(request)?;
                self.play()?.1.checkpoint(Slot(slot), state)?;
            }
            sdk::ReportResultRequest::METHOD => {
                self.play()?.1.report(read::<sdk::ReportResultRequest>(request)?.ranks)?;
            }
            sdk::LeaveMatchRequest::METHOD => self.play()?.1.leave(),
            _ => return Err(no_such_method(method)),
        }
        Ok(Bytes::new())
    }

    fn session(&mut self) -> Result<&mut Session, Error> {
        self.session.and_then(|id| self.client.session(id)).ok_or_else(no_session)
    }

    fn play(&mut self) -> Result<(&mut Playing, &mut Play), Error> {
        let play = self.playing.as_ref().and_then(|playing| self.client.play(playing.id()));
        let both = self.playing.as_deref_mut().zip(play);
        both.ok_or_else(|| Error::new(Reason::NotFound, "the player is in no match"))
    }

    fn send(&mut self, input: sdk::SendInputRequest) -> Result<sdk::SendInputResponse, Error> {
        let acted = (!input.untimed).then_some(self.now);
        let (playing, play) = self.play()?;
        Ok(sdk::SendInputResponse { sequence: playing.send(play, input.payload, acted)? })
    }

    fn connection(&mut self) -> Result<sdk::GetConnectionResponse, Error> {
        let (server, over_tcp) = (self.session()?.server().into(), self.over_tcp);
        let play = self.play().ok().map(|(_, play)| &*play);
        let micros = |time: Duration| time.as_micros() as u32;
        let transport =
            if play.is_some_and(Play::uses_datagrams) { Transport::Quic } else { over_tcp };
        Ok(sdk::GetConnectionResponse {
            server,
            transport: transport.into(),
            round_trip_us: play.and_then(Play::round_trip).map(micros),
            sync_delay_us: play.map(Play::sync_delay).map_or(0, micros),
        })
    }

    fn clock(&mut self) -> Result<sdk::GetClockResponse, Error> {
        let (now, at_login) = (self.now, self.client.player().map(|(_, clock)| clock));
        let clock = self.session().map(|session| session.clock()).ok().or(at_login);
        let clock = clock.ok_or_else(|| Error::new(Reason::InvalidToken, "log in first"))?;
        Ok(sdk::GetClockResponse {
            server_time_us: clock.to_server(now).as_micros(),
            match_slots: self.play().ok().and_then(|(playing, play)| playing.slots_at(play, now)),
        })
    }
}

fn encode(response: impl Message) -> Bytes {
    response.encode_to_vec().into()
}
