//! The admin service's messages as JSON, with the names that the .proto files give their fields.

use std::sync::LazyLock;

use muster_messages::{Rpc, admin};
use muster_model::Refusal;
use muster_model::wire::invalid;
use prost::Message;
use prost::bytes::Bytes;
use prost_reflect::{
    DescriptorPool, DynamicMessage, MessageDescriptor, MethodDescriptor, SerializeOptions,
    ServiceDescriptor,
};
use serde_json::Value;

static SERVICE: LazyLock<ServiceDescriptor> = LazyLock::new(|| {
    let pool = DescriptorPool::decode(admin::v1::DESCRIPTORS).ok();
    let service = pool.and_then(|pool| pool.get_service_by_name("muster.admin.v1.AdminService"));
    service.expect("the descriptors are built in")
});

const OPTIONS: SerializeOptions = SerializeOptions::new()
    .use_proto_field_name(true)
    .skip_default_fields(false)
    .stringify_64_bit_integers(false);

/// Converts the messages of one method.
pub struct Transcoder(MethodDescriptor);

impl Transcoder {
    /// `method` is a name such as `BanPlayer`.
    pub fn of(method: &str) -> Result<Self, Refusal> {
        let found = SERVICE.methods().find(|own| own.name() == method);
        found.map(Self).ok_or_else(|| Refusal::no_such("method"))
    }

    pub fn encode_request(&self, json: Value) -> Result<Bytes, Refusal> {
        let request = DynamicMessage::deserialize(self.0.input(), json);
        Ok(request.map_err(|cause| invalid("request", cause))?.encode_to_vec().into())
    }

    pub fn request(&self, encoded: &[u8]) -> Result<Value, Refusal> {
        to_json(self.0.input(), encoded)
    }

    pub fn response(&self, encoded: &[u8]) -> Result<Value, Refusal> {
        to_json(self.0.output(), encoded)
    }
}

/// Gives the last part of a method's path.
pub fn method_name<R: Rpc>() -> &'static str {
    R::METHOD.rsplit('/').next().unwrap_or_default()
}

fn to_json(kind: MessageDescriptor, encoded: &[u8]) -> Result<Value, Refusal> {
    let message =
        DynamicMessage::decode(kind, encoded).map_err(|cause| invalid("request", cause))?;
    let json = message.serialize_with_options(serde_json::value::Serializer, &OPTIONS);
    json.map_err(|cause| invalid("request", cause))
}
