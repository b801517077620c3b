//! The calls and types that every SDK has, as the .proto files describe them.

use std::collections::BTreeMap;

use muster_messages::sdk::v1 as sdk;
use muster_messages::v1;
use prost_reflect::{
    DescriptorPool, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor, MethodDescriptor,
};

/// The client core makes these calls and fills these fields, so a game never sees them.
const HIDDEN: [&str; 8] = [
    "muster.v1.PlayService.Watch",
    "muster.v1.AuthService.Refresh",
    "muster.v1.SessionService.Heartbeat",
    "muster.v1.LoginRequest.client",
    "muster.v1.ConnectRequest.lost_generation",
    "muster.v1.ConnectResponse.session_pass",
    "muster.v1.Snapshot.difference",
    "muster.v1.Checkpoint.seat",
];
const BUILT_IN: &str = "the descriptors are built in";

pub struct Schema(DescriptorPool);

/// How many values a field has.
pub enum Shape {
    /// The field always has a value, which is zero by default.
    One,
    /// The field is a message, is marked `optional`, or belongs to a `oneof`.
    Optional,
    List,
    Map {
        key: FieldDescriptor,
        value: FieldDescriptor,
    },
}

/// The types that some messages lead to, in the order of their names.
#[derive(Default)]
pub struct Types {
    pub messages: BTreeMap<String, MessageDescriptor>,
    pub enums: BTreeMap<String, EnumDescriptor>,
}

impl Default for Schema {
    fn default() -> Self {
        let mut pool = DescriptorPool::decode(v1::DESCRIPTORS).expect(BUILT_IN);
        pool.decode_file_descriptor_set(sdk::DESCRIPTORS).expect(BUILT_IN);
        Self(pool)
    }
}

impl Schema {
    /// Gives a message of `muster.sdk.v1`.
    pub fn own(&self, name: &str) -> MessageDescriptor {
        self.0.get_message_by_name(&format!("muster.sdk.v1.{name}")).expect(BUILT_IN)
    }

    pub fn error(&self) -> MessageDescriptor {
        self.0.get_message_by_name("muster.v1.CallError").expect(BUILT_IN)
    }

    pub fn calls(&self) -> impl Iterator<Item = MethodDescriptor> {
        let methods = self.0.services().flat_map(|service| Vec::from_iter(service.methods()));
        methods.filter(|own| !own.is_server_streaming() && !HIDDEN.contains(&own.full_name()))
    }

    /// Finds the call that has this [`path`].
    pub fn call(&self, path: &str) -> Option<MethodDescriptor> {
        let (service, name) = path.strip_prefix('/')?.split_once('/')?;
        self.0.get_service_by_name(service)?.methods().find(|method| method.name() == name)
    }

    /// Lists the fields of `ClientEvent` that a game handles. Answers go to their callers.
    pub fn events(&self) -> Vec<FieldDescriptor> {
        self.own("ClientEvent").fields().filter(|field| field.name() != "answer").collect()
    }

    /// Gives all the types that a game meets.
    pub fn types(&self) -> Types {
        let mut types = Types::default();
        let of_calls = self.calls().flat_map(|call| [call.input(), call.output()]);
        of_calls
            .chain(["Config", "ClientEvent"].map(|name| self.own(name)))
            .for_each(|root| types.add(root));
        types
    }

    /// Changes with the layout of any type, so a library can tell that a header is another's.
    pub fn fingerprint(&self) -> u32 {
        let messages = self.types().messages.into_values();
        let layout = |field: FieldDescriptor| {
            format!("{} {:?} {};", field.full_name(), field.kind(), field.is_list())
                + if field.supports_presence() { "?" } else { "" }
        };
        let text: String = messages.flat_map(|message| fields(&message)).map(layout).collect();
        text.bytes().fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    }
}

impl Types {
    /// Adds a message, and the types of its fields.
    pub fn add(&mut self, message: MessageDescriptor) {
        let name = type_name(message.full_name(), message.package_name());
        if !message.is_map_entry()
            && let Some(earlier) = self.messages.insert(name, message.clone())
        {
            return assert_eq!(earlier, message, "two types would have one name");
        }
        for field in fields(&message) {
            match field.kind() {
                Kind::Message(inner) => self.add(inner),
                Kind::Enum(inner) => {
                    self.enums.insert(type_name(inner.full_name(), inner.package_name()), inner);
                }
                _ => {}
            }
        }
    }
}

/// Gives the fields that a game sees, in the order of their numbers.
pub fn fields(message: &MessageDescriptor) -> Vec<FieldDescriptor> {
    message.fields().filter(|field| !HIDDEN.contains(&field.full_name())).collect()
}

pub fn shape(field: &FieldDescriptor) -> Shape {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            Shape::Map { key: entry.map_entry_key_field(), value: entry.map_entry_value_field() }
        }
        _ if field.is_list() => Shape::List,
        _ if field.supports_presence() => Shape::Optional,
        _ => Shape::One,
    }
}

/// Gives a type's name in every SDK. A nested type has its parent's name in front.
pub fn type_name(full_name: &str, package: &str) -> String {
    match full_name[package.len()..].replace('.', "").as_str() {
        // Unity and Godot both have a global class of this name.
        "Input" => "GameInput".into(),
        name => name.into(),
    }
}

/// Gives a path such as `/muster.v1.AuthService/Login`.
pub fn path(call: &MethodDescriptor) -> String {
    format!("/{}/{}", call.parent_service().full_name(), call.name())
}

/// Says whether the client answers a call by itself, at once.
pub fn is_local(call: &MethodDescriptor) -> bool {
    call.parent_service().name() == "LocalService"
}
