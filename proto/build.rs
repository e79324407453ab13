//! Generates the messages, their JSON forms and, with the `grpc` feature, the client and server.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

/// The messages of a hand-over's file, to which a later version may have added fields.
const IN_FILES: [&str; 3] = [
    ".subcrew.v1.HandOver",
    ".subcrew.v1.Progress",
    ".subcrew.v1.Ruling",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=subcrew");
    let mut files = fs::read_dir("subcrew/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, ["."])?;
    let encoded = descriptors.encode_to_vec();
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), &encoded)?;

    let grpc = env::var_os("CARGO_FEATURE_GRPC").is_some();
    tonic_prost_build::configure()
        .build_client(grpc)
        .build_server(grpc)
        .btree_map(".")
        .compile_fds(descriptors)?;
    let json = || {
        let mut json = pbjson_build::Builder::new();
        json.register_descriptors(&encoded)?
            .btree_map(["."])
            .preserve_proto_field_names()
            .emit_fields();
        std::io::Result::Ok(json)
    };
    json()?.exclude(IN_FILES).build(&[".subcrew"])?;
    fs::create_dir_all(out.join("files"))?;
    json()?
        .out_dir(out.join("files"))
        .ignore_unknown_fields()
        .build(&IN_FILES)?;
    Ok(())
}
