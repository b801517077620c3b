use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost::Message;
use prost_build::{Service, ServiceGenerator};
use prost_types::FileDescriptorSet;

const ROOT: &str = "../../../proto";
/// The arena's messages are compiled by its own crate: to the protocol they are opaque bytes.
const PACKAGES: [(&str, &str); 5] = [
    ("player", "muster/v1"),
    ("backend", "muster/backend/v1"),
    ("cluster", "muster/cluster/v1"),
    ("admin", "muster/admin/v1"),
    ("sdk", "muster/sdk/v1"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={ROOT}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut all = Vec::new();
    for (name, folder) in PACKAGES {
        let entries = fs::read_dir(Path::new(ROOT).join(folder))?;
        let mut files =
            entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        files.sort();
        let descriptors = protox::compile(&files, [ROOT])?.encode_to_vec();
        fs::write(out.join(name).with_extension("bin"), descriptors)?;
        all.extend(files);
    }
    let descriptors = protox::compile(all, [ROOT])?;
    fs::write(out.join("lobby.rs"), lobby_methods(&descriptors))?;
    fs::write(out.join("player.rs"), player_methods(&descriptors))?;
    prost_build::Config::new()
        .service_generator(Box::new(Methods))
        .bytes(["."])
        .btree_map(["."])
        // These are rare and large, and would swell every message that could hold them.
        .boxed(".muster.v1.SearchState.stage.assigned")
        .boxed(".muster.v1.PlayResponse.kind.welcome")
        .boxed(".muster.v1.PlayResponse.kind.snapshot")
        .boxed(".muster.cluster.v1.Batch.handover")
        .skip_debug(
            ["Guest", "Password", "Studio"].map(|kind| format!(".muster.v1.{kind}Credentials")),
        )
        .compile_fds(descriptors)?;
    Ok(())
}

/// Gives each request its method and its response. `buf lint` sees to it that no two methods share one.
struct Methods;

impl ServiceGenerator for Methods {
    fn generate(&mut self, service: Service, code: &mut String) {
        for method in service.methods {
            let path = format!("/{}.{}/{}", service.package, service.proto_name, method.proto_name);
            let (request, response) = (method.input_type, method.output_type);
            let items = format!("type Response = {response}; const METHOD: &str = {path:?};");
            _ = writeln!(code, "impl crate::Rpc for {request} {{ {items} }}");
        }
    }
}

/// Lists the players' unary calls.
fn player_methods(descriptors: &FileDescriptorSet) -> String {
    let files = descriptors.file.iter().filter(|file| file.package() == "muster.v1");
    let mut paths = Vec::new();
    for service in files.flat_map(|file| &file.service) {
        let unary = service.method.iter().filter(|method| !method.server_streaming());
        paths.extend(unary.map(|own| format!("/muster.v1.{}/{}", service.name(), own.name())));
    }
    format!("&{paths:?}")
}

/// Lists the players' calls that `CommandRequest` can carry to the matchmaker.
fn lobby_methods(descriptors: &FileDescriptorSet) -> String {
    let messages = descriptors.file.iter().flat_map(|file| &file.message_type);
    let carriers = messages.filter(|message| message.name() == "CommandRequest");
    let mut entries = String::new();
    for field in carriers.flat_map(|message| &message.field).filter(|own| own.oneof_index.is_some())
    {
        let request = field.type_name().replace(".muster.v1.", "v1::");
        let words = field.name().split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
        let variant: String = words.collect();
        let read = format!("|bytes| prost::Message::decode(bytes).map(Command::{variant})");
        _ = writeln!(entries, "({request}::METHOD, {read}),");
    }
    format!("&[{entries}]")
}
