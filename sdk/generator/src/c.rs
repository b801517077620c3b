//! The C header. The library lays its structs out by the same rules.

use heck::{ToShoutySnakeCase, ToSnakeCase};
use muster_sdk_schema::{Schema, Shape, fields, is_local, path, shape};
use prost_reflect::{Kind, MessageDescriptor, MethodDescriptor};

use crate::text::{Commented, kind_name, name_of, put, value_name};

const COMMENT: [&str; 3] = ["/* ", " * ", " */"];

pub(crate) fn header(schema: &Schema) -> String {
    let (types, mut out) = (schema.types(), String::new());
    for (name, own) in &types.enums {
        put!(out, "{}typedef enum Muster{name} {{", own.block("", COMMENT));
        for value in own.values() {
            let (prefix, comment) = (name.to_shouty_snake_case(), value.block("    ", COMMENT));
            put!(out, "{comment}    MUSTER_{prefix}_{} = {},", value_name(&value), value.number());
        }
        // The last value keeps the enum 32 bits wide, and in C++ makes room for later ones.
        put!(out, "    MUSTER_{}_MAX_ENUM = 0x7fffffff", name.to_shouty_snake_case());
        put!(out, "}} Muster{name};\n");
    }
    let with_entries = |message: MessageDescriptor| {
        Vec::from_iter(
            message.child_messages().filter(|own| own.is_map_entry()).chain([message.clone()]),
        )
    };
    let messages = Vec::from_iter(types.messages.into_values().flat_map(with_entries));
    for name in messages.iter().map(name_of) {
        put!(out, "typedef struct Muster{name} Muster{name};");
    }
    messages.iter().for_each(|message| write_struct(&mut out, message));
    let mut calls = String::new();
    schema.calls().for_each(|call| write_call(&mut calls, &call));
    include_str!("../../c/muster.h.in")
        .replace("@TYPES@", &out)
        .replace("@CALLS@", &calls)
        .replace("@FINGERPRINT@", &schema.fingerprint().to_string())
}

fn value_type(kind: &Kind) -> String {
    match kind {
        Kind::Bool | Kind::Float | Kind::Double => kind_name(kind),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => "int32_t".into(),
        Kind::Uint32 | Kind::Fixed32 => "uint32_t".into(),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => "int64_t".into(),
        Kind::Uint64 | Kind::Fixed64 => "uint64_t".into(),
        Kind::String => "const char *".into(),
        Kind::Bytes => "MusterBytes".into(),
        Kind::Message(_) | Kind::Enum(_) => format!("Muster{}", kind_name(kind)),
    }
}

fn write_struct(out: &mut String, message: &MessageDescriptor) {
    put!(out, "\n{}struct Muster{} {{", message.block("", COMMENT), name_of(message));
    for field in fields(message) {
        let (name, value) = (field.name(), value_type(&field.kind()));
        let (plain, pointer) = match field.kind() {
            Kind::String => (value.clone(), format!("{value}const *")),
            _ => (format!("{value} "), format!("const {value} *")),
        };
        out.push_str(&field.block("    ", COMMENT));
        match shape(&field) {
            Shape::One => put!(out, "    {plain}{name};"),
            Shape::Optional => put!(out, "    {pointer}{name};"),
            _ => put!(out, "    {pointer}{name};\n    size_t {name}_count;"),
        }
    }
    if fields(message).is_empty() {
        put!(out, "    char unused;");
    }
    put!(out, "}};");
}

fn write_call(out: &mut String, call: &MethodDescriptor) {
    let (name, path, response) = (call.name().to_snake_case(), path(call), name_of(&call.output()));
    let has_response = !fields(&call.output()).is_empty();
    let (parameter, request) = match fields(&call.input()).len() {
        0 => (String::new(), "NULL"),
        _ => (format!(", const Muster{} *request", name_of(&call.input())), "request"),
    };
    let start = format!("static inline const MusterCallError *muster_{name}(MusterClient *client");
    out.push_str(&call.block("", COMMENT));
    if !is_local(call) {
        put!(out, "{start}{parameter}, uint64_t *call) {{");
        put!(out, "    return muster_start_struct(client, {path:?}, {request}, call);\n}}");
        let parameters = "MusterClient *client, const MusterAnswer *answer";
        put!(out, "static inline const Muster{response} *muster_{name}_response({parameters}) {{");
        put!(
            out,
            "    return (const Muster{response} *)muster_response_struct(client, {path:?}, answer);"
        );
    } else if has_response {
        put!(out, "{start}{parameter}, const Muster{response} **response) {{");
        put!(out, "    const void *result;");
        put!(
            out,
            "    const MusterCallError *error = muster_local_struct(client, {path:?}, {request}, &result);"
        );
        put!(out, "    if (response) *response = (const Muster{response} *)result;");
        put!(out, "    return error;");
    } else {
        put!(out, "{start}{parameter}) {{");
        put!(out, "    return muster_local_struct(client, {path:?}, {request}, NULL);");
    }
    put!(out, "}}\n");
}
