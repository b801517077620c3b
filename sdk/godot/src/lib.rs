//! The extension under the Godot addon. Its one class takes and gives dictionaries.

mod variants;

use std::time::Duration;

use bytes::Bytes;
use godot::prelude::*;
use muster_client::v1::{CallError, Reason};
use muster_client::{Error, PolledClient};
use muster_messages::sdk::v1::client_event::Kind;
use muster_messages::sdk::v1::{ClientEvent, Config};
use muster_sdk_schema::Schema;
use prost::Message;
use prost_reflect::MethodDescriptor;

use self::variants::{decode, encode};

struct Extension;

// SAFETY: The library only registers a class.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {}

/// A method that fails gives a dictionary whose one key is `error`.
#[derive(GodotClass)]
#[class(init)]
struct MusterCore {
    schema: Schema,
    client: Option<PolledClient>,
}

#[godot_api]
impl MusterCore {
    #[func]
    fn open(&mut self, config: VarDictionary) -> VarDictionary {
        self.attempt(|core| {
            let config = Config::decode(encode(&core.schema.own("Config"), &config)?);
            core.client = Some(PolledClient::open(config.map_err(invalid)?)?);
            Ok(VarDictionary::new())
        })
    }

    /// Gives the call's number as `call`.
    #[func]
    fn start_call(&mut self, method: String, request: VarDictionary) -> VarDictionary {
        self.attempt(|core| {
            let request = encode(&core.find(&method)?.input(), &request)?;
            Ok(vdict! { "call" => core.client()?.start_call(&method, request)? as i64 })
        })
    }

    #[func]
    fn local_call(&mut self, method: String, request: VarDictionary) -> VarDictionary {
        self.attempt(|core| {
            let call = core.find(&method)?;
            let response = core.client()?.local_call(&method, encode(&call.input(), &request)?)?;
            decode(call.output(), response)
        })
    }

    /// Gives the next event under the name of its kind, or nothing. An answer has `call` and `response`.
    #[func]
    fn poll(&mut self) -> VarDictionary {
        self.attempt(|core| match core.client()?.poll(None, Duration::ZERO)?.unwrap_or_default() {
            ClientEvent { kind: Some(Kind::Answer(answer)) } => {
                let response = match answer.error {
                    Some(error) => core.failure(&error),
                    None => decode(core.find(&answer.method)?.output(), answer.response)?,
                };
                Ok(vdict! { "call" => answer.call as i64, "response" => &response })
            }
            event => decode(core.schema.own("ClientEvent"), event.encode_to_vec().into()),
        })
    }
}

impl MusterCore {
    fn client(&mut self) -> Result<&mut PolledClient, Error> {
        self.client.as_mut().ok_or_else(|| invalid("the client is not open"))
    }

    fn find(&self, method: &str) -> Result<MethodDescriptor, Error> {
        self.schema.call(method).ok_or_else(|| invalid(format!("no such method: {method:?}")))
    }

    fn attempt(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<VarDictionary, Error>,
    ) -> VarDictionary {
        work(self).unwrap_or_else(|error| self.failure(&error.into()))
    }

    fn failure(&self, error: &CallError) -> VarDictionary {
        let fields = decode(self.schema.error(), Bytes::from(error.encode_to_vec()));
        vdict! { "error" => &fields.unwrap_or_default() }
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(Reason::InvalidRequest, cause)
}
