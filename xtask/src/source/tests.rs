use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use super::download::is_loopback;
use super::locate::Sources;
use super::*;

const SIZE_LIMIT: u64 = SIZE_LIMIT_MIB << 20;
const REGISTRY: &str = "<registry>\n</registry>\n";

#[track_caller]
fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

#[test]
fn digest_matches_the_published_test_vector() {
    assert_eq!(sha256(b"abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn a_file_is_read_up_to_the_limit_and_refused_past_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(SIZE_LIMIT).unwrap();
    assert_eq!(read_file(file.path()).unwrap().bytes.len() as u64, SIZE_LIMIT);
    file.as_file().set_len(SIZE_LIMIT + 1).unwrap();
    assert_says(read_file(file.path()).unwrap_err(), &["limit of 32 MiB"]);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_but_an_endless_one_is_refused() {
    let folder = TempDir::new().unwrap();
    let read_piped = |name: &str, mut input: Box<dyn Read + Send>| {
        let fifo = folder.path().join(name);
        assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        let writer = fifo.clone();
        thread::spawn(move || io::copy(&mut input, &mut File::create(writer)?));
        read_file(&fifo)
    };
    let short = read_piped("short", Box::new(REGISTRY.as_bytes()));
    assert_eq!(short.unwrap().bytes, REGISTRY.as_bytes());
    assert_says(read_piped("endless", Box::new(io::repeat(0))).unwrap_err(), &["limit of 32 MiB"]);
}

#[cfg(unix)]
#[test]
fn a_missing_file_and_a_folder_each_get_their_remedy() {
    let folder = TempDir::new().unwrap();
    let missing = read_file(&folder.path().join("nothing.xml"));
    assert_says(missing.unwrap_err(), &["nothing.xml", "check the path"]);
    assert_says(read_file(folder.path()).unwrap_err(), &["not its folder"]);
}

/// Parses pins in which `@1` and `@2` stand for two digests.
fn pins(text: &str) -> Result<Pins> {
    let text = text.replace("@1", &sha256(b"1")).replace("@2", &sha256(b"2").to_uppercase());
    Pins::parse(Place::file("releases.toml"), &text)
}

#[test]
fn the_committed_pins_load() {
    let pins = Pins::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let default = pins.default_release();
    assert_eq!(pins.find(&default.tag).unwrap(), default);
    assert_says(pins.find("3.1").unwrap_err(), &["`3.1` is not pinned", "v3.0.9, v3.0.10"]);
}

#[test]
fn a_shared_digest_means_the_default_or_else_the_newest() {
    let pins = pins("default = 'a'\n[releases]\na = '@1'\nb = '@1'\nd = '@2'\nc = '@2'").unwrap();
    let tag_of = |content| pins.with_digest(&sha256(content)).map(|pin| pin.tag.as_str());
    assert_eq!([tag_of(b"1"), tag_of(b"2"), tag_of(b"3")], [Some("a"), Some("c"), None]);
}

#[test]
fn pins_saved_on_windows_load() {
    let pins = pins("\u{feff}default = 'a'\r\n[releases]\r\na = '@1'\r\n").unwrap();
    assert_eq!(pins.default_release().sha256, sha256(b"1"));
}

#[test]
fn mistakes_in_the_pins_are_reported_with_their_lines() {
    let mistakes = pins("default = 'c'\n[releases]\n'../a' = '@1'\nb = 'abc'").unwrap_err();
    assert_says(mistakes, &[":1: the default release `c`", ":3: `../a`", ":4: the digest of b"]);
    let unquoted = pins("default = 'v3.1'\n[releases]\nv3.1 = '@1'").unwrap_err();
    assert_says(unquoted, &["releases.toml:3", "\"TAG\" = \"SHA-256\""]);
}

/// An empty mirror and an empty cache, offline until `serve` is called.
struct Machine {
    folder: TempDir,
    sources: Sources,
}

impl Machine {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let sources = Sources {
            mirror: Some(folder.path().join("mirror")),
            cache: folder.path().join("cache"),
            base_url: None,
            patience: Duration::from_secs(60),
        };
        Self { folder, sources }
    }

    fn put(&self, place: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(place).join("v1/cl.xml");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Starts a server on loopback that answers one request for the release's file.
    fn serve(mut self, answer: impl FnOnce(TcpStream) -> io::Result<()> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        self.sources.base_url = Some(format!("http://{}/docs/", listener.local_addr().unwrap()));
        thread::spawn(move || {
            let (stream, _) = listener.accept()?;
            let lines = BufReader::new(&stream).lines().map(io::Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], "GET /docs/v1/xml/cl.xml HTTP/1.1");
            answer(stream)
        });
        self
    }

    fn locate(&self) -> Result<Found> {
        self.sources.locate(&Pin { tag: "v1".into(), sha256: sha256(REGISTRY.as_bytes()) })
    }

    fn found_at(&self) -> PathBuf {
        let found = self.locate().unwrap();
        let Found::Xml(xml) = found else { panic!("{found:?}") };
        assert_eq!(xml.bytes, REGISTRY.as_bytes());
        xml.path
    }

    fn unavailable(&self) -> Problem {
        let found = self.locate().unwrap();
        let Found::Unavailable(problem) = found else { panic!("{found:?}") };
        assert!(!self.sources.cache.exists());
        problem
    }
}

fn respond(mut stream: &TcpStream, status: &str, length: usize, body: &str) -> io::Result<()> {
    write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n{body}")
}

fn whole_registry(stream: TcpStream) -> io::Result<()> {
    respond(&stream, "200 OK", REGISTRY.len(), REGISTRY)
}

fn wait_for_hang_up(mut stream: TcpStream) -> io::Result<()> {
    stream.read_to_end(&mut Vec::new()).map(drop)
}

#[test]
fn the_mirror_comes_before_the_cache() {
    let machine = Machine::new();
    let cached = machine.put("cache", REGISTRY);
    assert_eq!(machine.found_at(), cached);
    let mirrored = machine.put("mirror", REGISTRY);
    assert_eq!(machine.found_at(), mirrored);
}

#[test]
fn an_unavailable_release_says_what_was_tried() {
    let tried = ["mirror", "does not exist", "not in the cache", "--offline"];
    assert_says(Machine::new().unavailable(), &tried);
}

#[test]
fn a_wrong_copy_is_an_error_even_when_a_right_one_comes_later() {
    let machine = Machine::new();
    machine.put("cache", REGISTRY);
    machine.put("mirror", "<edited/>");
    let problems = machine.locate().unwrap_err();
    assert_says(&problems, &["mirror", &sha256(b"<edited/>"), "--registry FILE"]);
    assert!(!problems.to_string().contains("line endings"));
}

#[test]
fn converted_line_endings_are_recognised() {
    let machine = Machine::new();
    machine.put("cache", &REGISTRY.replace('\n', "\r\n"));
    assert_says(machine.locate().unwrap_err(), &["line endings", "delete this cached copy"]);
}

#[test]
fn a_download_is_cached_for_the_next_run() {
    let mut machine = Machine::new().serve(whole_registry);
    let cached = machine.sources.cache.join("v1/cl.xml");
    assert_eq!(machine.found_at(), cached);
    assert_eq!(fs::read_dir(cached.parent().unwrap()).unwrap().count(), 1);
    machine.sources.base_url = None;
    assert_eq!(machine.found_at(), cached);
}

#[test]
fn a_download_serves_even_when_it_cannot_be_cached() {
    let machine = Machine::new().serve(whole_registry);
    fs::write(&machine.sources.cache, "a file where the folder should be").unwrap();
    assert!(machine.found_at().starts_with("http:"));
}

#[test]
fn a_download_with_the_wrong_digest_is_an_error_and_is_not_cached() {
    let machine = Machine::new().serve(|stream| respond(&stream, "200 OK", 6, "<html>"));
    assert_says(machine.locate().unwrap_err(), &["/docs/v1/xml/cl.xml", "is pinned to"]);
    assert!(!machine.sources.cache.exists());
}

#[test]
fn a_tag_that_the_server_lacks_is_unavailable() {
    let machine = Machine::new().serve(|stream| respond(&stream, "404 Not Found", 0, ""));
    assert_says(machine.unavailable(), &["/docs/v1/xml/cl.xml", "status: 404"]);
}

#[test]
fn a_truncated_download_is_unavailable() {
    let machine = Machine::new().serve(|stream| respond(&stream, "200 OK", 100, "<regis"));
    assert_says(machine.unavailable(), &["disconnected"]);
}

#[test]
fn an_endless_download_is_cut_off() {
    let machine = Machine::new().serve(|mut stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        io::copy(&mut io::repeat(b' '), &mut stream).map(drop)
    });
    assert_says(machine.unavailable(), &["limit of 32 MiB"]);
}

#[test]
fn a_server_that_stalls_before_or_during_its_answer_times_out() {
    let silent = Machine::new().serve(wait_for_hang_up);
    let stalled = Machine::new().serve(|stream| {
        respond(&stream, "200 OK", 100, "<regis")?;
        wait_for_hang_up(stream)
    });
    for mut machine in [silent, stalled] {
        machine.sources.patience = Duration::from_millis(200);
        assert_says(machine.unavailable(), &["timeout"]);
    }
}

#[test]
fn an_https_address_starts_a_tls_handshake() {
    const HANDSHAKE_RECORD: u8 = 22;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut machine = Machine::new();
    machine.sources.base_url = Some(format!("https://{}", listener.local_addr().unwrap()));
    let server = thread::spawn(move || {
        let mut first = [0];
        listener.accept()?.0.read_exact(&mut first).map(|()| first)
    });
    assert_says(machine.unavailable(), &["downloading https://127.0.0.1"]);
    assert_eq!(server.join().unwrap().unwrap(), [HANDSHAKE_RECORD]);
}

#[test]
fn only_loopback_hosts_bypass_the_proxy() {
    let bypasses = |url: &str| is_loopback(&url.parse().unwrap());
    assert!(
        ["http://localhost", "http://127.0.0.2:80", "http://[::1]:80"].into_iter().all(bypasses)
    );
    assert!(!["http://localhost.invalid", "http://127.0.0.1.invalid"].into_iter().any(bypasses));
}
