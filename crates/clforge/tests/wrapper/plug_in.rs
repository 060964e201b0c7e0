//! The crate within a library that its host opens and closes.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;

use clforge_test_support::{Driver, c_compiler, example, require, run};

use crate::support::rustc;

const PLUG_IN: &str = r#"
#[unsafe(no_mangle)]
extern "C" fn work() {
    let queue = clforge::Queue::open().unwrap();
    clforge::Buffer::from_host(&queue, vec![1; 1024]).unwrap().fill(.., 2).unwrap();
    queue.finish().unwrap();
}"#;

const HOST: &str = r#"
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    void *plug_in = dlopen(arguments[1], RTLD_NOW);
    if (count > 2) ((void (*)(void))dlsym(plug_in, "work"))();
    dlclose(plug_in);
    puts(dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) ? "stays" : "gone");
}"#;

/// PoCL frees a buffer's host memory through a callback, which can come after the queue has finished.
#[test]
fn it_stays_loaded_once_it_has_used_a_driver() {
    let (pocl, folder) = (require!(Driver::Pocl.environment()), tempfile::tempdir().unwrap());
    let host = require!(c_compiler()).compile(HOST, &["-ldl"]);
    fs::write(folder.path().join("plug.rs"), PLUG_IN).unwrap();
    run(rustc().args(["--crate-type=cdylib", "plug.rs"]).current_dir(&folder));
    for (words, fate) in [(&["./libplug.so"][..], "gone\n"), (&["./libplug.so", "work"], "stays\n")]
    {
        assert_eq!(run(pocl.command(host.path()).args(words).current_dir(&folder)).stdout, fate);
    }
}

#[test]
fn an_executable_does_not_read_the_file_that_it_is_named_after() {
    let (pocl, saxpy) = (require!(Driver::Pocl.environment()), example("clforge", "saxpy"));
    let (mut input, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"unread").unwrap();
    drop(writer);
    let mut command = pocl.command(saxpy);
    assert!(
        command
            .arg0("/dev/stdin")
            .stdin(input.try_clone().unwrap())
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(std::io::read_to_string(&mut input).unwrap(), "unread");
}
