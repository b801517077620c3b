//! GDScript's classes, which are made from the extension's dictionaries, and the client's node.

use heck::ToSnakeCase;
use muster_sdk_schema::{Schema, Shape, fields, is_local, path, shape};
use prost_reflect::{FieldDescriptor, Kind};

use crate::text::{Commented, NOTICE, joined, kind_name, name_of, put, value_name};

pub(crate) fn types(schema: &Schema) -> String {
    let types = schema.types();
    let mut out =
        format!("# {NOTICE}\nclass_name Muster\n## The types of Muster's events and responses.\n");
    for (name, own) in &types.enums {
        put!(out, "\n{}enum {name} {{", own.lines("##"));
        for value in own.values() {
            put!(out, "{}\t{} = {},", value.lines("\t##"), value_name(&value), value.number());
        }
        put!(out, "}}");
    }
    let responses = Vec::from_iter(schema.calls().map(|call| call.output()));
    let requests = Vec::from_iter(schema.calls().map(|call| call.input()));
    for (name, message) in types.messages.iter().filter(|(_, own)| !requests.contains(own)) {
        put!(out, "\n\n{}class {name}:", message.lines("##"));
        let is_response = responses.contains(message);
        if is_response {
            put!(out, "\t## Set if the call has failed.\n\tvar error: CallError");
        }
        for field in fields(message) {
            put!(out, "{}\tvar {}: {}", field.lines("\t##"), field.name(), annotation(&field));
        }
        put!(out, "\n\t@warning_ignore(\"unused_parameter\")");
        put!(out, "\tstatic func from(fields: Dictionary) -> {name}:\n\t\tvar it := {name}.new()");
        if is_response {
            put!(
                out,
                "\t\tif fields.has(\"error\"):\n\t\t\tit.error = CallError.from(fields.error)"
            );
        }
        for field in fields(message) {
            put!(out, "\t\tif fields.has({:?}):\n\t\t\t{}", field.name(), assignment(&field));
        }
        put!(out, "\t\treturn it");
    }
    out
}

pub(crate) fn client(schema: &Schema) -> String {
    let mut out = format!("# {NOTICE}\nclass_name MusterClient\nextends \"client_base.gd\"\n");
    put!(out, "## One player's connection to Muster. It emits its signals in `_process`.\n");
    for event in schema.events() {
        let of = kind_name(&event.kind());
        put!(out, "{}signal {}(event: Muster.{of})", event.lines("##"), event.name());
    }
    for call in schema.calls() {
        let (inputs, response) = (fields(&call.input()), name_of(&call.output()));
        // Every Godot object has a `connect`, for its signals.
        let name = call.name().to_snake_case();
        let name = if name == "connect" { "connect_session" } else { &name };
        let (parameter, request) =
            if inputs.is_empty() { ("", "{}") } else { ("request := {}", "request") };
        out.push_str(&format!("\n\n{}", call.lines("##")));
        if !inputs.is_empty() {
            put!(
                out,
                "## The request's keys are {}.",
                joined(&inputs, |own| format!("`{}`", own.name()))
            );
        }
        let way = if is_local(&call) { "_local" } else { "await _start" };
        put!(out, "func {name}({parameter}) -> Muster.{response}:");
        put!(out, "\treturn Muster.{response}.from({way}({:?}, {request}))", path(&call));
    }
    put!(out, "\n\nfunc _emit(kind: String, fields: Dictionary) -> void:\n\tmatch kind:");
    for event in schema.events() {
        let (name, of) = (event.name(), kind_name(&event.kind()));
        put!(out, "\t\t{name:?}:\n\t\t\t{name}.emit(Muster.{of}.from(fields))");
    }
    out
}

fn annotation(field: &FieldDescriptor) -> String {
    let value = match field.kind() {
        Kind::Float | Kind::Double => "float".into(),
        Kind::String => "String".into(),
        Kind::Bytes => "PackedByteArray".into(),
        kind @ (Kind::Bool | Kind::Message(_) | Kind::Enum(_)) => kind_name(&kind),
        _ => "int".into(),
    };
    match (shape(field), field.kind()) {
        (Shape::One, _) | (Shape::Optional, Kind::Message(_)) => value,
        // Only an object or a `Variant` can be null.
        (Shape::Optional, _) => "Variant".into(),
        (Shape::List, _) => format!("Array[{value}]"),
        (Shape::Map { .. }, _) => "Dictionary".into(),
    }
}

fn assignment(field: &FieldDescriptor) -> String {
    let (name, source) = (field.name(), format!("fields[{:?}]", field.name()));
    let convert = |kind: Kind, value: &str| match kind {
        Kind::Message(message) => format!("{}.from({value})", name_of(&message)),
        _ => value.into(),
    };
    match shape(field) {
        Shape::One | Shape::Optional => format!("it.{name} = {}", convert(field.kind(), &source)),
        Shape::List => {
            let item = convert(field.kind(), "item");
            format!("for item: Variant in {source}:\n\t\t\t\tit.{name}.append({item})")
        }
        Shape::Map { value, .. } => {
            let item = convert(value.kind(), &format!("{source}[key]"));
            format!("for key: Variant in {source}:\n\t\t\t\tit.{name}[key] = {item}")
        }
    }
}
