//! What the languages' generators share: names, comments, and a way to write lines.

use heck::ToShoutySnakeCase;
use muster_sdk_schema::type_name;
use prost_reflect::{
    EnumDescriptor, EnumValueDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor,
    MethodDescriptor,
};

pub(crate) const NOTICE: &str = "Generated from Muster's .proto files. Do not edit.";

/// Appends a formatted line to a `String`.
macro_rules! put {
    ($out:expr) => {
        $out.push('\n')
    };
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}
pub(crate) use put;

/// Something that may have a comment in its .proto file.
pub(crate) trait Commented {
    fn location(&self) -> (FileDescriptor, &[i32]);

    fn comment(&self) -> Vec<String> {
        let (file, path) = self.location();
        let mut places =
            file.file_descriptor_proto().source_code_info.iter().flat_map(|own| &own.location);
        let comment = places.find(|place| place.path == path).map(|place| place.leading_comments());
        comment.unwrap_or_default().lines().map(|line| line.trim().into()).collect()
    }

    /// Gives the comment with each of its lines after `prefix`.
    fn lines(&self, prefix: &str) -> String {
        let line = |line: &String| format!("{prefix} {line}").trim_end().to_owned() + "\n";
        self.comment().iter().map(line).collect()
    }

    /// Gives the comment between two marks, or nothing if there is none.
    fn block(&self, indent: &str, [start, middle, end]: [&str; 3]) -> String {
        match self.comment().join(&format!("\n{indent}{middle}")) {
            text if text.is_empty() => text,
            text => format!("{indent}{start}{text}{end}\n"),
        }
    }
}

macro_rules! commented {
    ($($descriptor:ty),*) => {$(
        impl Commented for $descriptor {
            fn location(&self) -> (FileDescriptor, &[i32]) {
                (self.parent_file(), self.path())
            }
        }
    )*};
}
commented!(
    MessageDescriptor,
    FieldDescriptor,
    EnumDescriptor,
    EnumValueDescriptor,
    MethodDescriptor
);

pub(crate) fn name_of(message: &MessageDescriptor) -> String {
    type_name(message.full_name(), message.package_name())
}

/// Gives the name of a message or an enum, and for any other kind its name in a .proto file.
pub(crate) fn kind_name(kind: &Kind) -> String {
    match kind {
        Kind::Message(message) => name_of(message),
        Kind::Enum(own) => type_name(own.full_name(), own.package_name()),
        scalar => format!("{scalar:?}"),
    }
}

/// Gives a value's name without the name of its enum: `NOT_FOUND` for `REASON_NOT_FOUND`.
pub(crate) fn value_name(value: &EnumValueDescriptor) -> &str {
    let prefix = value.parent_enum().name().to_shouty_snake_case() + "_";
    value.name().strip_prefix(&prefix).unwrap_or(value.name())
}

pub(crate) fn joined<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}
