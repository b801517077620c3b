//! TypeScript's interfaces, each with a table for the codec, and the client's methods.

use heck::ToLowerCamelCase;
use muster_sdk_schema::{Schema, Shape, Types, fields, is_local, path, shape};
use prost_reflect::{FieldDescriptor, Kind};

use crate::text::{Commented, NOTICE, joined, kind_name, name_of, put, value_name};

const COMMENT: [&str; 3] = ["/** ", " * ", " */"];

pub(crate) fn messages(schema: &Schema) -> String {
    let mut all = schema.types();
    ["Step", "StepResult"].into_iter().for_each(|name| all.add(schema.own(name)));
    let mut out = types(&all, "../codec.js");
    put!(out, "/** The events that a client tells of, by name. */\nexport interface Events {{");
    for event in schema.events() {
        let (name, of) = (event.json_name(), kind_name(&event.kind()));
        put!(out, "{}  {name}: {of};", event.block("  ", COMMENT));
    }
    out + "}"
}

pub(crate) fn types(types: &Types, codec: &str) -> String {
    let mut out =
        format!("// {NOTICE}\n\nimport type {{ EnumType, MessageType }} from {codec:?};\n\n");
    for (name, own) in &types.enums {
        let text = |value: &_| format!("{:?}", value_name(value).to_lower_camel_case());
        put!(out, "{}export type {name} =", own.block("", COMMENT));
        own.values()
            .for_each(|value| put!(out, "{}  | {}", value.block("  ", COMMENT), text(&value)));
        let values = joined(own.values(), |value| format!("{}: {}", value.number(), text(&value)));
        put!(out, ";\nexport const {name}: EnumType = {{ names: {{ {values} }} }};\n");
    }
    for (name, message) in &types.messages {
        put!(out, "{}export interface {name} {{", message.block("", COMMENT));
        for field in fields(message) {
            put!(
                out,
                "{}  {}{};",
                field.block("  ", COMMENT),
                field.json_name(),
                annotation(&field)
            );
        }
        let table = joined(&fields(message), table_entry);
        put!(
            out,
            "}}\nexport const {name}: MessageType<{name}> = {{ fields: () => [{table}] }};\n"
        );
    }
    out
}

pub(crate) fn calls(schema: &Schema) -> String {
    let mut out =
        format!("// {NOTICE}\n\nimport type {{ Init, MessageType }} from \"../codec.js\";\n");
    put!(out, "import * as m from \"./messages.js\";\n\nexport abstract class Calls {{");
    let parameters = "method: string, of: MessageType<Q>, request: Init<Q>, to: MessageType<R>";
    put!(out, "  protected abstract start<Q, R>({parameters}): Promise<R>;");
    put!(out, "  protected abstract local<Q, R>({parameters}): R;");
    for call in schema.calls() {
        let (request, response) = (name_of(&call.input()), name_of(&call.output()));
        let (parameter, value) = match fields(&call.input()).len() {
            0 => (String::new(), "{}"),
            _ => (format!("request: Init<m.{request}> = {{}}"), "request"),
        };
        let (way, result) = match is_local(&call) {
            true => ("local", format!("m.{response}")),
            false => ("start", format!("Promise<m.{response}>")),
        };
        let name = call.name().to_lower_camel_case();
        put!(out, "\n{}  {name}({parameter}): {result} {{", call.block("  ", COMMENT));
        put!(
            out,
            "    return this.{way}({:?}, m.{request}, {value}, m.{response});\n  }}",
            path(&call)
        );
    }
    out + "}"
}

/// Counts and times fit into a `number`. Hashes and seeds, which are fixed, need every bit.
fn value_type(kind: &Kind) -> String {
    match kind {
        Kind::Bool => "boolean".into(),
        Kind::Bytes => "Uint8Array".into(),
        Kind::Fixed64 | Kind::Sfixed64 => "bigint".into(),
        Kind::String | Kind::Message(_) | Kind::Enum(_) => kind_name(kind),
        _ => "number".into(),
    }
}

fn annotation(field: &FieldDescriptor) -> String {
    let value = value_type(&field.kind());
    match shape(field) {
        Shape::One => format!(": {value}"),
        Shape::Optional => format!("?: {value}"),
        Shape::List => format!(": {value}[]"),
        Shape::Map { value, .. } => format!(": Record<string, {}>", value_type(&value.kind())),
    }
}

fn table_entry(field: &FieldDescriptor) -> String {
    let (shape, kind) = match shape(field) {
        Shape::One => ("one", field.kind()),
        Shape::Optional => ("optional", field.kind()),
        Shape::List => ("list", field.kind()),
        Shape::Map { key, value } => {
            assert_eq!(key.kind(), Kind::String, "an object's keys are strings");
            ("map", value.kind())
        }
    };
    let kind = match kind {
        Kind::Message(_) | Kind::Enum(_) => kind_name(&kind),
        _ => format!("{:?}", kind_name(&kind)),
    };
    format!("[{}, {:?}, {shape:?}, {kind}]", field.number(), field.json_name())
}
