//! Messages as the structs of `muster.h`, whose layout follows from their descriptors.
//!
//! A value that may be absent is a pointer. A list is a pointer and a count, and so is a map.

use std::alloc::Layout;
use std::ffi::{c_char, c_void};
use std::ptr::null;

use bumpalo::Bump;
use bytes::Bytes;
use muster_client::Error;
use muster_sdk_schema::{Shape, fields, shape};
use prost::Message;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use crate::{invalid, text};

const SMALL: &str = "a struct is small";

/// This is `MusterBytes`, or a list's pointer and count.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Span {
    start: *const u8,
    length: usize,
}

impl Span {
    pub(crate) const EMPTY: Self = Self { start: null(), length: 0 };

    pub(crate) fn copy(bytes: &[u8], arena: &Bump) -> Self {
        Self { start: arena.alloc_slice_copy(bytes).as_ptr(), length: bytes.len() }
    }

    fn checked(self) -> Result<Self, Error> {
        let is_valid = self.length == 0 || !self.start.is_null();
        is_valid.then_some(self).ok_or_else(|| invalid("a null pointer has a length"))
    }

    /// The span must be readable.
    pub(crate) unsafe fn to_bytes(self) -> Result<Bytes, Error> {
        Ok(match self.checked()?.length {
            0 => Bytes::new(),
            // SAFETY: It is readable, and not null.
            length => unsafe { std::slice::from_raw_parts(self.start, length) }.to_vec().into(),
        })
    }
}

/// A zero would end the text early, so it becomes the replacement character.
pub(crate) fn c_string(text: &str, arena: &Bump) -> *const c_char {
    arena.alloc_str(&(text.replace('\0', "\u{fffd}") + "\0")).as_ptr().cast()
}

fn value_layout(kind: &Kind) -> Layout {
    match kind {
        Kind::Bool => Layout::new::<bool>(),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint64 | Kind::Fixed64 => {
            Layout::new::<u64>()
        }
        Kind::Double => Layout::new::<f64>(),
        Kind::String => Layout::new::<*const c_char>(),
        Kind::Bytes => Layout::new::<Span>(),
        Kind::Message(message) => struct_layout(message).0,
        _ => Layout::new::<u32>(),
    }
}

/// Gives a struct's layout, and each field with its offset.
fn struct_layout(message: &MessageDescriptor) -> (Layout, Vec<(FieldDescriptor, usize)>) {
    let mut whole = Layout::new::<()>();
    let place = |field: FieldDescriptor| {
        let own = match shape(&field) {
            Shape::One => value_layout(&field.kind()),
            Shape::Optional => Layout::new::<*const u8>(),
            Shape::List | Shape::Map { .. } => Layout::new::<Span>(),
        };
        let offset;
        (whole, offset) = whole.extend(own).expect(SMALL);
        (field, offset)
    };
    let fields: Vec<_> = fields(message).into_iter().map(place).collect();
    // C has no empty structs.
    (if fields.is_empty() { Layout::new::<u8>() } else { whole.pad_to_align() }, fields)
}

/// Makes a message's struct in the arena.
pub(crate) fn lay_out(message: &DynamicMessage, arena: &Bump) -> *const c_void {
    let kind = Kind::Message(prost_reflect::ReflectMessage::descriptor(message));
    array(&kind, &[Value::Message(message.clone())], arena).start.cast()
}

fn array(kind: &Kind, values: &[Value], arena: &Bump) -> Span {
    let one = value_layout(kind);
    let all = Layout::from_size_align(one.size() * values.len(), one.align()).expect(SMALL);
    let start = arena.alloc_layout(all).as_ptr();
    // SAFETY: The allocation has aligned room for each value.
    unsafe {
        start.write_bytes(0, all.size());
        for (index, value) in values.iter().enumerate() {
            write(start.add(index * one.size()), kind, value, arena);
        }
    }
    Span { start, length: values.len() }
}

/// The place must be zeroed, aligned room for a value of this kind.
unsafe fn write(place: *mut u8, kind: &Kind, value: &Value, arena: &Bump) {
    // SAFETY: A value has the type that its kind was laid out for.
    unsafe {
        match (value, kind) {
            (&Value::Bool(value), _) => place.cast::<bool>().write(value),
            (&Value::I32(value) | &Value::EnumNumber(value), _) => place.cast::<i32>().write(value),
            (&Value::U32(value), _) => place.cast::<u32>().write(value),
            (&Value::I64(value), _) => place.cast::<i64>().write(value),
            (&Value::U64(value), _) => place.cast::<u64>().write(value),
            (&Value::F32(value), _) => place.cast::<f32>().write(value),
            (&Value::F64(value), _) => place.cast::<f64>().write(value),
            (Value::String(text), _) => place.cast::<*const c_char>().write(c_string(text, arena)),
            (Value::Bytes(bytes), _) => place.cast::<Span>().write(Span::copy(bytes, arena)),
            (Value::Message(message), Kind::Message(of)) => {
                for (field, offset) in struct_layout(of).1 {
                    write_field(place.add(offset), &field, message, arena);
                }
            }
            _ => unreachable!("only a field is a list or a map"),
        }
    }
}

unsafe fn write_field(place: *mut u8, field: &FieldDescriptor, of: &DynamicMessage, arena: &Bump) {
    if field.supports_presence() && !of.has_field(field) {
        return;
    }
    let kind = field.kind();
    // SAFETY: The place was laid out for the field's shape.
    unsafe {
        match (&*of.get_field(field), &kind) {
            (Value::List(values), _) => place.cast::<Span>().write(array(&kind, values, arena)),
            (Value::Map(map), Kind::Message(entry)) => {
                let mut pairs = Vec::from_iter(map);
                pairs.sort_by_key(|&(key, _)| key);
                let entry = |(key, value): (&prost_reflect::MapKey, &Value)| {
                    let mut entry = DynamicMessage::new(entry.clone());
                    entry.set_field_by_name("key", key.clone().into());
                    entry.set_field_by_name("value", value.clone());
                    Value::Message(entry)
                };
                let entries = Vec::from_iter(pairs.into_iter().map(entry));
                place.cast::<Span>().write(array(&kind, &entries, arena));
            }
            (value, _) if field.supports_presence() => {
                let one = array(&kind, std::slice::from_ref(value), arena);
                place.cast::<*const u8>().write(one.start);
            }
            (value, _) => write(place, &kind, value, arena),
        }
    }
}

/// Encodes the game's struct. Null stands for one whose fields are all zero.
///
/// The struct, and all that it points to, must be readable.
pub(crate) unsafe fn encode(of: &MessageDescriptor, start: *const c_void) -> Result<Bytes, Error> {
    if start.is_null() {
        return Ok(Bytes::new());
    }
    // SAFETY: It is readable.
    Ok(unsafe { read_struct(start.cast(), of) }?.encode_to_vec().into())
}

unsafe fn read_struct(place: *const u8, of: &MessageDescriptor) -> Result<DynamicMessage, Error> {
    let mut message = DynamicMessage::new(of.clone());
    for (field, offset) in struct_layout(of).1 {
        // SAFETY: The field lies within the struct.
        let value = unsafe { read_field(place.add(offset), &field) };
        let named = |error| invalid(format!("{}: {error}", field.name()));
        value.map_err(named)?.into_iter().for_each(|value| message.set_field(&field, value));
    }
    Ok(message)
}

unsafe fn read_field(place: *const u8, field: &FieldDescriptor) -> Result<Option<Value>, Error> {
    let kind = field.kind();
    // SAFETY: The place was laid out for the field's shape, and what it points to is readable.
    unsafe {
        let items = || {
            let Span { start, length } = place.cast::<Span>().read().checked()?;
            let size = value_layout(&kind).size();
            (0..length)
                .map(|index| read(start.add(index * size), &kind))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(Some(match shape(field) {
            Shape::One => read(place, &kind)?,
            Shape::Optional => match place.cast::<*const u8>().read() {
                start if start.is_null() => return Ok(None),
                start => read(start, &kind)?,
            },
            Shape::List => Value::List(items()?),
            Shape::Map { key, value } => {
                let pair = |entry: &Value| {
                    let part = |field| Some(entry.as_message()?.get_field(field).into_owned());
                    part(&key)?.into_map_key().zip(part(&value))
                };
                Value::Map(items()?.iter().filter_map(pair).collect())
            }
        }))
    }
}

unsafe fn read(place: *const u8, kind: &Kind) -> Result<Value, Error> {
    // SAFETY: The place holds a value of this kind.
    Ok(unsafe {
        match kind {
            Kind::Bool => Value::Bool(place.read() != 0),
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(place.cast::<i32>().read()),
            Kind::Uint32 | Kind::Fixed32 => Value::U32(place.cast::<u32>().read()),
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(place.cast::<i64>().read()),
            Kind::Uint64 | Kind::Fixed64 => Value::U64(place.cast::<u64>().read()),
            Kind::Float => Value::F32(place.cast::<f32>().read()),
            Kind::Double => Value::F64(place.cast::<f64>().read()),
            Kind::Enum(_) => Value::EnumNumber(place.cast::<i32>().read()),
            Kind::String => Value::String(text(place.cast::<*const c_char>().read())?.into()),
            Kind::Bytes => Value::Bytes(place.cast::<Span>().read().to_bytes()?),
            Kind::Message(of) => Value::Message(read_struct(place, of)?),
        }
    })
}
