//! Reads the input as a trace file, and as records in blocks with valid checksums.

#![no_main]

#[path = "../../../crates/clforge-trace/tests/reading/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("raw.clt"), input).unwrap();
    hostile::write_blocks(
        folder.path(),
        clforge_api::schema::JSON,
        input.split(|&byte| byte == 0xfe),
    );
    hostile::read_everything(folder.path());
});
