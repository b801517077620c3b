use std::path::PathBuf;
use std::{env, fs};

use prost::Message;
use tonic_prost_build::manual;

/// The arena's messages are compiled by its own crate: to the protocol they are opaque bytes.
const PACKAGES: [(&str, &str); 4] = [
    ("player", "muster/v1"),
    ("backend", "muster/backend/v1"),
    ("cluster", "muster/cluster/v1"),
    ("admin", "muster/admin/v1"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=muster");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut all = Vec::new();
    for (name, folder) in PACKAGES {
        let mut files =
            fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<std::io::Result<Vec<_>>>()?;
        files.sort();
        fs::write(
            out.join(name).with_extension("bin"),
            protox::compile(&files, ["."])?.encode_to_vec(),
        )?;
        all.extend(files);
    }
    tonic_prost_build::configure()
        // Its `connect` constructors would collide with the `Connect` RPC.
        .build_transport(false)
        .bytes(".")
        .btree_map(".")
        // These are rare and large, and would swell every message that could hold them.
        .boxed(".muster.v1.SearchState.stage.assigned")
        .boxed(".muster.v1.PlayResponse.kind.welcome")
        .boxed(".muster.v1.PlayResponse.kind.snapshot")
        .boxed(".muster.cluster.v1.Batch.handover")
        .codec_path("crate::Codec")
        .skip_debug(
            ["Guest", "Password", "Studio"].map(|kind| format!(".muster.v1.{kind}Credentials")),
        )
        .compile_fds(protox::compile(all, ["."])?)?;
    compile_encoded_play();
    Ok(())
}

/// A second server for `PlayService`, whose responses are encoded already.
fn compile_encoded_play() {
    let play = manual::Method::builder()
        .name("play")
        .route_name("Play")
        .input_type("crate::v1::PlayRequest")
        .output_type("crate::encoded::Encoded")
        .codec_path("crate::Codec")
        .client_streaming()
        .server_streaming();
    let service = manual::Service::builder().package("muster.v1").name("PlayService");
    manual::Builder::new().build_client(false).compile(&[service.method(play.build()).build()]);
}
