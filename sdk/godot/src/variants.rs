//! Converts between encoded messages and Godot's dictionaries.

use bytes::Bytes;
use godot::builtin::{AnyArray, AnyDictionary};
use godot::prelude::*;
use muster_client::Error;
use muster_sdk_schema::{Shape, fields, shape};
use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use crate::invalid;

/// The dictionary has only the fields that are set.
pub(crate) fn decode(of: MessageDescriptor, message: Bytes) -> Result<VarDictionary, Error> {
    Ok(dictionary(&DynamicMessage::decode(of, message).map_err(invalid)?))
}

fn dictionary(message: &DynamicMessage) -> VarDictionary {
    let mut dictionary = VarDictionary::new();
    message.fields().for_each(|(field, value)| dictionary.set(field.name(), &variant(value)));
    dictionary
}

fn variant(value: &Value) -> Variant {
    match value {
        Value::Bool(value) => value.to_variant(),
        Value::I32(value) | Value::EnumNumber(value) => value.to_variant(),
        Value::U32(value) => value.to_variant(),
        Value::I64(value) => value.to_variant(),
        // Godot's integers are signed, so a large seed or hash keeps its bits and is negative.
        Value::U64(value) => value.cast_signed().to_variant(),
        Value::F32(value) => value.to_variant(),
        Value::F64(value) => value.to_variant(),
        // A zero would end the text early.
        Value::String(text) => text.replace('\0', "\u{fffd}").to_variant(),
        Value::Bytes(bytes) => PackedByteArray::from(&bytes[..]).to_variant(),
        Value::Message(message) => dictionary(message).to_variant(),
        Value::List(values) => VarArray::from_iter(values.iter().map(variant)).to_variant(),
        Value::Map(map) => {
            let (mut pairs, mut dictionary) = (Vec::from_iter(map), VarDictionary::new());
            pairs.sort_by_key(|&(key, _)| key);
            for (key, value) in pairs {
                dictionary.set(&variant(&key.clone().into()), &variant(value));
            }
            dictionary.to_variant()
        }
    }
}

pub(crate) fn encode(of: &MessageDescriptor, request: &VarDictionary) -> Result<Bytes, Error> {
    Ok(message(of, &request.to_variant()).map_err(invalid)?.encode_to_vec().into())
}

fn message(of: &MessageDescriptor, given: &Variant) -> Result<DynamicMessage, String> {
    let (known, mut message) = (fields(of), DynamicMessage::new(of.clone()));
    for (key, value) in pairs(given)? {
        let name = key.to_string();
        let Some(field) = known.iter().find(|field| field.name() == name) else {
            let names = Vec::from_iter(known.iter().map(FieldDescriptor::name)).join(", ");
            return Err(format!("{name}: there is no such key, but there are: {names}"));
        };
        if !value.is_nil() {
            let value = field_value(field, &value).map_err(|cause| format!("{name}: {cause}"))?;
            message.set_field(field, value);
        }
    }
    Ok(message)
}

fn pairs(given: &Variant) -> Result<Vec<(Variant, Variant)>, String> {
    Ok(convert::<AnyDictionary>(given, "a Dictionary")?.iter_shared().collect())
}

fn field_value(field: &FieldDescriptor, given: &Variant) -> Result<Value, String> {
    match shape(field) {
        Shape::One | Shape::Optional => value(&field.kind(), given),
        Shape::List => {
            let items = convert::<AnyArray>(given, "an Array")?;
            let values = items.iter_shared().map(|item| value(&field.kind(), &item));
            values.collect::<Result<_, _>>().map(Value::List)
        }
        Shape::Map { key: of_key, value: of_value } => {
            let entry = |(key, item): (Variant, Variant)| {
                let key = value(&of_key.kind(), &key)?.into_map_key().ok_or("expected a key")?;
                Ok((key, value(&of_value.kind(), &item)?))
            };
            pairs(given)?.into_iter().map(entry).collect::<Result<_, _>>().map(Value::Map)
        }
    }
}

fn value(kind: &Kind, given: &Variant) -> Result<Value, String> {
    Ok(match kind {
        Kind::Bool => Value::Bool(convert(given, "a bool")?),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(convert(given, "an int")?),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(convert(given, "an int of 0 or more")?),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(convert(given, "an int")?),
        Kind::Uint64 | Kind::Fixed64 => {
            Value::U64(convert::<i64>(given, "an int")?.cast_unsigned())
        }
        Kind::Float => Value::F32(convert(given, "a float")?),
        Kind::Double => Value::F64(convert(given, "a float")?),
        Kind::Enum(_) => Value::EnumNumber(convert(given, "a value of an enum")?),
        Kind::String => Value::String(convert::<GString>(given, "a String")?.to_string()),
        Kind::Bytes => {
            Value::Bytes(convert::<PackedByteArray>(given, "a PackedByteArray")?.to_vec().into())
        }
        Kind::Message(of) => Value::Message(message(of, given)?),
    })
}

/// It converts as GDScript does for a typed parameter, so a `StringName` serves as a `String`.
fn convert<T: FromGodot>(given: &Variant, expected: &str) -> Result<T, String> {
    given.try_to_relaxed().map_err(|_| format!("expected {expected}"))
}
