//! Python's dataclasses, with a table for the codec, and the client's methods.

use heck::ToSnakeCase;
use muster_sdk_schema::{Schema, Shape, fields, is_local, path, shape};
use prost_reflect::{FieldDescriptor, Kind};

use crate::text::{Commented, NOTICE, joined, kind_name, name_of, put, value_name};

/// The space lets a comment end with a quotation mark.
const DOCSTRING: [&str; 3] = ["\"\"\"", "", " \"\"\""];

pub(crate) fn messages(schema: &Schema) -> String {
    let types = schema.types();
    let mut out = format!("\"\"\"{NOTICE}\"\"\"\n\nfrom __future__ import annotations\n\n");
    put!(
        out,
        "from dataclasses import dataclass, field\n\nfrom ._codec import OpenEnum, describe\n"
    );
    let names = types.enums.keys().chain(types.messages.keys());
    put!(out, "__all__ = [{}, \"Event\"]", joined(names, |name| format!("{name:?}")));
    for (name, own) in &types.enums {
        put!(out, "\n\nclass {name}(OpenEnum):\n{}", own.block("    ", DOCSTRING));
        for value in own.values() {
            put!(out, "{}    {} = {}", value.lines("    #:"), value_name(&value), value.number());
        }
    }
    for (name, message) in &types.messages {
        put!(
            out,
            "\n\n@dataclass(slots=True)\nclass {name}:\n{}",
            message.block("    ", DOCSTRING)
        );
        for field in fields(message) {
            let first = match shape(&field) {
                Shape::List => "field(default_factory=list)".into(),
                Shape::Map { .. } => "field(default_factory=dict)".into(),
                _ => zero(&field),
            };
            put!(
                out,
                "{}    {}: {} = {first}",
                field.lines("    #:"),
                field.name(),
                annotation(&field)
            );
        }
        if fields(message).is_empty() {
            put!(out, "    pass");
        }
    }
    let events = Vec::from_iter(schema.events().iter().map(|event| kind_name(&event.kind())));
    put!(out, "\n\nEvent = {}\n", events.join(" | "));
    for (name, message) in &types.messages {
        put!(out, "describe({name}, [{}])", joined(&fields(message), table_entry));
    }
    out
}

pub(crate) fn calls(schema: &Schema) -> String {
    let mut out = format!("\"\"\"{NOTICE}\"\"\"\n\nfrom ._core import Core\n");
    put!(out, "from .messages import *\n\n\nclass Calls(Core):");
    for call in schema.calls() {
        let (inputs, response) = (fields(&call.input()), name_of(&call.output()));
        let parameter = |field: &FieldDescriptor| match shape(field) {
            Shape::One | Shape::Optional => {
                format!(", {}: {} = {}", field.name(), annotation(field), zero(field))
            }
            _ => format!(", {}: {} | None = None", field.name(), annotation(field)),
        };
        let values = joined(&inputs, |field| match shape(field) {
            Shape::List => format!("{} or []", field.name()),
            Shape::Map { .. } => format!("{} or {{}}", field.name()),
            _ => field.name().into(),
        });
        let parameters: String = inputs.iter().map(parameter).collect();
        put!(out, "    def {}(self{parameters}) -> {response}:", call.name().to_snake_case());
        let (way, request) =
            (if is_local(&call) { "local" } else { "call" }, name_of(&call.input()));
        out.push_str(&call.block("        ", DOCSTRING));
        put!(
            out,
            "        return self._{way}({:?}, {request}({values}), {response})\n",
            path(&call)
        );
    }
    out
}

fn value_type(kind: &Kind) -> String {
    match kind {
        Kind::Float | Kind::Double => "float".into(),
        Kind::String => "str".into(),
        Kind::Bool | Kind::Bytes | Kind::Message(_) | Kind::Enum(_) => kind_name(kind),
        _ => "int".into(),
    }
}

fn annotation(field: &FieldDescriptor) -> String {
    let value = value_type(&field.kind());
    match shape(field) {
        Shape::One => value,
        Shape::Optional => value + " | None",
        Shape::List => format!("list[{value}]"),
        Shape::Map { key, value } => {
            format!("dict[{}]", joined([key, value], |own| value_type(&own.kind())))
        }
    }
}

fn zero(field: &FieldDescriptor) -> String {
    match field.kind() {
        _ if field.supports_presence() => "None".into(),
        Kind::Enum(_) => format!("{}.UNSPECIFIED", kind_name(&field.kind())),
        Kind::Bool => "False".into(),
        Kind::Float | Kind::Double => "0.0".into(),
        Kind::String => "\"\"".into(),
        Kind::Bytes => "b\"\"".into(),
        _ => "0".into(),
    }
}

fn table_entry(field: &FieldDescriptor) -> String {
    let kind = |kind: Kind| match kind {
        Kind::Message(_) | Kind::Enum(_) => kind_name(&kind),
        _ => format!("{:?}", kind_name(&kind)),
    };
    let (shape, kind) = match shape(field) {
        Shape::One | Shape::Optional => ("one", kind(field.kind())),
        Shape::List => ("list", kind(field.kind())),
        Shape::Map { key, value } => {
            ("map", format!("({})", joined([key, value], |own| kind(own.kind()))))
        }
    };
    format!("({}, {:?}, {shape:?}, {kind})", field.number(), field.name())
}
