//! The three ways to get clforge: by git URL, as a tarball, and as packaged crates.

#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clforge_test_support::{
    Driver, Environment, Missing, binary, example, require, root, run, run_build, tool,
};
use tempfile::TempDir;

const NOBODY: u32 = 65534;
const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 6] =
    ["clforge", "clforge-analysis", "clforge-api", "clforge-safe", "clforge-sys", "clforge-trace"];

/// Somebody who is not root, has only PoCL, and has a program called `saxpy`.
struct User {
    home: TempDir,
    pocl: Environment,
}

impl User {
    fn new() -> Result<Self, Missing> {
        let home = TempDir::new().unwrap();
        // The checkout, where the other tests keep theirs, may be closed to this user.
        fs::write(home.path().join("pocl.icd"), Driver::Pocl.library()?.to_str().unwrap()).unwrap();
        let pocl = Driver::Pocl.environment()?.with("OCL_ICD_VENDORS", home.path().join(""));
        let user = Self { home, pocl };
        fs::set_permissions(&user.home, Permissions::from_mode(0o777)).unwrap();
        fs::copy(example("clforge", "saxpy"), user.path("saxpy")).unwrap();
        Ok(user)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn command(&self, program: &Path, line: &str) -> Command {
        let mut command = self.pocl.command(program);
        command.args(line.split_whitespace()).current_dir(&self.home).env("HOME", self.home.path());
        command.env_remove("XDG_CACHE_HOME").env_remove("LD_LIBRARY_PATH");
        if self.home.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn runs_the_main_commands(&self, clforge: &Path) {
        let commands = [
            ("info -l", "Portable Computing Language"),
            ("record --device-timing -o t -- ./saxpy", "[12.0, 24.0, 36.0]"),
            ("record --attach preload -o preloaded -- ./saxpy", "[12.0, 24.0, 36.0]"),
            ("print preloaded", "[kernel saxpy]"),
            ("tally t", "clEnqueueNDRangeKernel"),
            ("check t --json", "findings"),
        ];
        for (line, expected) in commands {
            let output = run(&mut self.command(clforge, line));
            assert!(output.stdout.contains(expected), "clforge {line}: {output}");
        }
        run(&mut self.command(clforge, "report t -o t.html"));
        assert!(fs::read_to_string(self.path("t.html")).unwrap().contains("saxpy"));
    }
}

/// Without debug information or optimised macros, which would only take time.
fn cargo(folder: &Path, line: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(line.split(' ')).current_dir(folder).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env("CARGO_INCREMENTAL", "0");
    for package in ["proc-macro2", "quote", "syn@3"] {
        cargo.arg(format!("--config=profile.dev.package.'{package}'.opt-level=0"));
    }
    cargo
}

/// One test, so that the two share a build folder and compile their dependencies once.
#[test]
fn the_packaged_crates_work_and_so_does_the_program_from_a_git_url() {
    let is_clone = root().join(".git").exists().then(|| tool("git"));
    require!(is_clone.unwrap_or(Err(Missing::new("this is not a git checkout"))));
    let (user, tar) = (require!(User::new()), require!(tool("tar")));
    let head = run(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(root())).stdout;
    let mut install =
        cargo(user.home.path(), "install --locked --debug --target-dir build --root .");
    let url = format!("file://{}", root().display());
    run_build(install.args(["--git", &url, "--rev", head.trim(), "clforge-cli"]));
    build_from_packages(&user, &tar);
    for program in ["saxpy", "sizes"] {
        fs::rename(user.path("build/debug").join(program), user.path(program)).unwrap();
    }
    fs::remove_dir_all(user.path("build")).unwrap();

    user.runs_the_main_commands(&user.path("bin/clforge"));
    assert_eq!(run(&mut user.command(&user.path("sizes"), "")).stdout, "12\n12\n");
}

#[test]
fn the_tarball_works_wherever_it_is_unpacked() {
    let (user, tar) = (require!(User::new()), require!(tool("tar")));
    let mut dist = Command::new(binary("xtask", "xtask"));
    dist.args(["dist", "--program"]).arg(binary("clforge-cli", "clforge"));
    let tarball = run(dist.arg("--out").arg(user.home.path())).stdout;

    let folder = user.path("any folder: ü");
    fs::create_dir(&folder).unwrap();
    run(Command::new(tar)
        .args(["--strip-components=1", "-xf", tarball.trim_end()])
        .current_dir(&folder));
    let clforge = folder.join("bin/clforge");
    user.runs_the_main_commands(&clforge);

    let files = [
        ("share/clforge/opencl_model.yaml", "lttng_ust_opencl:clFinish_entry"),
        ("share/bash-completion/completions/clforge", "--device-timing"),
        ("share/zsh/site-functions/_clforge", "--device-timing"),
        ("share/man/man1/clforge.1", "clforge\\-record(1)"),
        ("share/man/man1/clforge-record.1", "device\\-timing"),
        ("share/man/man1/clforge-extract.1", "\nclforge extract [OPTIONS] \\-\\-launch <N>"),
        ("share/man/man1/clforge-print.1", "\"clforge 0."),
    ];
    for (name, expected) in files {
        assert!(fs::read_to_string(folder.join(name)).unwrap().contains(expected), "{name}");
    }

    let manual = folder.join("share/doc/clforge");
    let pages = fs::read_dir(manual.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([manual.join("README.md")]) {
        if page.extension().is_some_and(|ending| ending == "md") {
            for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
                let target = link.split([')', '#']).next().unwrap();
                let is_there = page.parent().unwrap().join(target).exists();
                assert!(is_there || target.starts_with("https:"), "{target} in {}", page.display());
            }
        }
    }

    // A loader's list of layers cannot hold a colon.
    fs::rename(folder.join("lib"), user.path("lib")).unwrap();
    let mut saxpy = user.command(&user.path("saxpy"), "");
    run(saxpy
        .env("OPENCL_LAYERS", user.path("lib/libclforge_tracer.so"))
        .env("CLFORGE_TRACE_DIR", "layered"));
    assert!(run(&mut user.command(&clforge, "print layered")).stdout.contains("[kernel saxpy]"));
}

#[test]
fn the_tarball_leaves_out_what_git_does_not_track() {
    let (git, tar) = (require!(tool("git")), require!(tool("tar")));
    let checkout = TempDir::new().unwrap();
    let write = |name: &str| {
        let path = checkout.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "").unwrap();
    };
    ["registry/releases.toml", "generated/model/opencl.yaml", "docs/guide.md"]
        .into_iter()
        .for_each(write);
    for arguments in [["init", "--quiet"], ["add", "."]] {
        run(Command::new(&git).args(arguments).current_dir(&checkout));
    }
    write("docs/private.trace/1.clt");

    let mut dist = Command::new(binary("xtask", "xtask"));
    dist.args(["dist", "--program"]).arg(binary("clforge-cli", "clforge"));
    let tarball =
        run(dist.arg("--out").arg(checkout.path()).env("CARGO_MANIFEST_DIR", checkout.path()))
            .stdout;
    let names = run(Command::new(tar).args(["-tf", tarball.trim_end()])).stdout;
    assert!(names.contains("docs/guide.md") && !names.contains("private"), "{names}");
}

/// Builds saxpy, and a program that reads the sizes of its buffers from its trace.
fn build_from_packages(user: &User, tar: &Path) {
    let mut package =
        cargo(&root(), "package --locked --allow-dirty --no-verify --exclude-lockfile");
    package.args(LIBRARIES.map(|name| format!("--package={name}")));
    run_build(package.arg("--target-dir").arg(user.home.path()));

    let mut manifest = "[package]\nname = 'user'\nedition = '2024'\n".to_owned();
    for name in LIBRARIES {
        run(Command::new(tar)
            .args(["-xf", &format!("package/{name}-{VERSION}.crate")])
            .current_dir(&user.home));
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let text =
                fs::read_to_string(user.path(&format!("{name}-{VERSION}/{licence}"))).unwrap();
            assert!(text.ends_with(&fs::read_to_string(root().join(licence)).unwrap()), "{name}");
        }
        manifest += &format!("[dependencies.{name}]\nversion = '{VERSION}'\n");
        manifest += &format!("[patch.crates-io.{name}]\npath = '{name}-{VERSION}'\n");
    }
    // With the program's profiles, the dependencies that it has compiled are of use again.
    let workspace = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    manifest += &workspace[workspace.find("[profile.").unwrap()..];
    fs::create_dir_all(user.path("src/bin")).unwrap();
    fs::write(user.path("Cargo.toml"), manifest).unwrap();
    fs::copy(root().join("Cargo.lock"), user.path("Cargo.lock")).unwrap();
    for name in ["saxpy.rs", "saxpy.cl"] {
        let packaged = user.path(&format!("clforge-{VERSION}/examples/{name}"));
        fs::copy(packaged, user.path("src/bin").join(name)).unwrap();
    }
    let reader = r#"fn main() {
        for call in clforge_trace::Trace::open("t").unwrap().records() {
            if let Ok(clforge_trace::Call::CreateBuffer(call)) = call { println!("{}", call.size) }
        }
    }"#;
    fs::write(user.path("src/bin/sizes.rs"), reader).unwrap();
    run_build(&mut cargo(user.home.path(), "build --offline --target-dir build"));
}
