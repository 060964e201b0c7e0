//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use clforge_test_support::{Missing, tool};
use serde_json::{Value, json};
use tempfile::TempDir;

/// It turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    /// What the browser has reported unasked.
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Result<Self, Missing> {
        let (mut command, profile) = (Command::new("sh"), TempDir::new().unwrap());
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]).arg(tool("chromium")?);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--no-first-run",
            "--window-size=1400,1200",
        ]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]);
        command.args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        // SAFETY: it only reads the user's ID.
        command.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (replies, (sender, messages)) =
            (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            replies
                .split(0)
                .try_for_each(|reply| sender.send(serde_json::from_slice(&reply.ok()?).ok()?).ok())
        });

        let mut browser = Self {
            child,
            messages,
            session: None,
            last_id: 0,
            events: Vec::new(),
            _profile: profile,
        };
        let target =
            browser.ask("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached =
            browser.ask("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.ask(&format!("{domain}.enable"), json!({}));
        }
        browser.ask("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while browser.reported("Page.loadEventFired").is_empty() {
            browser.events.push(browser.messages.recv_timeout(PATIENCE).unwrap());
        }
        Ok(browser)
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message =
                self.messages.recv_timeout(PATIENCE).expect("Chromium does not answer");
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{request}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn reported(&self, method: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["method"] == method).collect()
    }

    /// The value of an expression, after the page has drawn what it had to.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let expression = format!("new Promise(requestAnimationFrame).then(() => {expression})");
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.ask("Runtime.evaluate", params);
        assert!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}\n{:?}",
            self.reported("Runtime.exceptionThrown")
        );
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.evaluate(&format!("document.querySelector({selector:?}).textContent"))
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Scrolls to an element, and gives its left, top, width and height.
    #[track_caller]
    pub fn place(&mut self, selector: &str) -> [f64; 4] {
        let script = format!(
            "{{ const it = document.querySelector({selector:?}); it.scrollIntoView({{block: 'nearest'}});
                const {{x, y, width, height}} = it.getBoundingClientRect(); return [x, y, width, height]; }}"
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    fn mouse(&mut self, kind: &str, [x, y]: [f64; 2]) {
        let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
        self.ask("Input.dispatchMouseEvent", event);
    }

    pub fn click_at(&mut self, point: [f64; 2]) {
        self.drag(point, point);
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.mouse("mousePressed", from);
        self.mouse("mouseMoved", to);
        self.mouse("mouseReleased", to);
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let [x, y, width, height] = self.place(selector);
        self.click_at([x + width / 2.0, y + height / 2.0]);
    }

    pub fn wheel(&mut self, [x, y]: [f64; 2], pixels: f64) {
        let event = json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": pixels});
        self.ask("Input.dispatchMouseEvent", event);
    }

    pub fn press(&mut self, code: &str) {
        self.ask("Input.dispatchKeyEvent", json!({"type": "keyDown", "code": code}));
    }

    /// Replaces the text of a field, and presses Enter.
    pub fn enter(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.evaluate(&format!("document.querySelector({selector:?}).select()"));
        self.ask("Input.insertText", json!({"text": text}));
        self.ask("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": "Enter"}));
    }

    /// The page has thrown nothing, broken no rule, and asked for nothing but itself.
    #[track_caller]
    pub fn assert_quiet(&self) {
        let methods = ["Runtime.exceptionThrown", "Log.entryAdded", "Network.requestWillBeSent"];
        let mut reports = methods.map(|method| self.reported(method));
        // The browser has advice for a test that reads pixels.
        reports[1].retain(|entry| entry["params"]["entry"]["level"] == "error");
        assert_eq!(reports.each_ref().map(Vec::len), [0, 0, 1], "{reports:?}");
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe is closed, which `wait` does.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
