//! Writes each SDK's types and calls from the .proto files, into the `sdk` folder that it is given.

mod c;
mod csharp;
mod godot;
mod python;
mod text;
mod typescript;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use muster_sdk_schema::{Schema, Types};
use prost_reflect::DescriptorPool;

fn main() -> Result<(), Box<dyn Error>> {
    let sdk = PathBuf::from(env::args_os().nth(1).ok_or("usage: muster-sdk-generator FOLDER")?);
    let schema = Schema::default();
    let arena = protox::compile(["muster/arena/v1/arena.proto"], [sdk.join("../proto")])?;
    let mut payloads = Types::default();
    DescriptorPool::from_file_descriptor_set(arena)?
        .all_messages()
        .for_each(|own| payloads.add(own));
    let files = [
        ("c/include/muster.h", c::header(&schema)),
        ("csharp/package/Runtime/Generated.cs", csharp::source(&schema)),
        ("godot/addons/muster/muster.gd", godot::types(&schema)),
        ("godot/addons/muster/muster_client.gd", godot::client(&schema)),
        ("python/muster_client/messages.py", python::messages(&schema)),
        ("python/muster_client/_calls.py", python::calls(&schema)),
        ("typescript/src/generated/messages.ts", typescript::messages(&schema)),
        ("typescript/src/generated/calls.ts", typescript::calls(&schema)),
        (
            "../examples/arena/src/generated/arena.ts",
            typescript::types(&payloads, "@muster/client"),
        ),
    ];
    for (path, text) in files {
        let path = sdk.join(path);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, text.trim_end().to_owned() + "\n")?;
    }
    Ok(())
}
