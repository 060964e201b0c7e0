//! The examples, which check their own results, and saxpy from outside the checkout.

use std::fs::{self, File};
use std::io::BufReader;
use std::process::Command;

use clforge_test_support::{Driver, Missing, binary, example, require, root, run, tool};
use serde_json::{Value, json};

const SAXPY: &str = include_str!("../../examples/saxpy.rs");

fn saxpy_on_the_cpu() -> String {
    format!("{:?}\n", [1.0f32, 2.0, 3.0].map(|x| 2.0 * x + 10.0 * x))
}

#[test]
fn the_examples_pass() {
    let (pocl, folder) = (require!(Driver::Pocl.environment()), tempfile::tempdir().unwrap());
    let said = |name| run(pocl.command(example("clforge", name)).current_dir(&folder)).stdout;
    assert_eq!(said("saxpy"), saxpy_on_the_cpu());
    assert!(said("reduction").starts_with("the sum is "));
    assert!(said("overlap").starts_with("squared 500000 "));
    assert!(said("svm").starts_with("the list sums to "));

    assert_eq!(said("image_filter"), "wrote blurred.png\n");
    let file = BufReader::new(File::open(folder.path().join("blurred.png")).unwrap());
    let mut pixels = vec![0; 256 * 128 * 4];
    let frame = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    // At the edge of a square, three of five columns are white.
    assert_eq!((frame.width, &pixels[(8 * 256 + 15) * 4..][..4]), (256, &[15, 16, 153, 255][..]));
}

#[test]
fn the_command_buffer_example_passes() {
    let pocl = require!(Driver::Pocl7.environment());
    let output = run(&mut pocl.command(example("clforge", "command_buffer")));
    assert!(output.stdout.starts_with("the peak fell to "), "{output}");
}

#[test]
fn saxpy_is_short_and_is_the_one_in_the_readme() {
    assert!(SAXPY.lines().count() <= 12 && SAXPY.matches("unsafe").count() == 1);
    assert!(fs::read_to_string(root().join("README.md")).unwrap().contains(SAXPY));
}

#[test]
fn saxpy_runs_from_a_crate_outside_the_checkout_and_is_traced() {
    let pocl = require!(Driver::Pocl.environment());
    let is_clone = root().join(".git").exists().then_some(());
    require!(tool("git").and(is_clone.ok_or(Missing::new("this is not a git checkout"))));
    let (user, root) = (tempfile::tempdir().unwrap(), root());
    let head = run(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(&root)).stdout;
    let url = format!("file://{}", root.display());
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n\n\
         [dependencies]\nclforge = {{ git = {url:?}, rev = {:?} }}\n",
        head.trim()
    );
    fs::create_dir(user.path().join("src")).unwrap();
    fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(user.path().join("src/main.rs"), SAXPY).unwrap();
    fs::write(user.path().join("src/saxpy.cl"), include_str!("../../examples/saxpy.cl")).unwrap();
    // With the checkout's versions, cargo needs nothing that it has not downloaded.
    fs::copy(root.join("Cargo.lock"), user.path().join("Cargo.lock")).unwrap();
    let mut cargo = pocl.command(env!("CARGO"));
    cargo.args(["run", "--quiet", "--target-dir=target"]).current_dir(&user);
    assert_eq!(run(&mut cargo).stdout, saxpy_on_the_cpu());

    let clforge = |args: &[&str]| {
        run(pocl.command(binary("clforge-cli", "clforge")).args(args).current_dir(&user)).stdout
    };
    assert_eq!(clforge(&["record", "-o", "trace", "--", "target/debug/user"]), saxpy_on_the_cpu());
    let lines = clforge(&["print", "trace", "--format=jsonl"]);
    let calls: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let args_of = |name| calls.iter().filter(move |it| it["name"] == name).map(|it| &it["args"]);
    let sizes: Vec<_> = args_of("clSetKernelArg").map(|args| &args["arg_size"]).collect();
    let ranges: Vec<_> =
        args_of("clEnqueueNDRangeKernel").map(|it| &it["global_work_size"]).collect();
    assert_eq!(json!([sizes, ranges]), json!([[4, 8, 8], [[3]]]));
    assert_eq!(args_of("clCreateBuffer").count(), args_of("clReleaseMemObject").count());
    assert!(calls.iter().all(|call| call["status"].as_str().is_none_or(|it| it == "CL_SUCCESS")));
}
