//! Headless Chromium, driven through the DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::wait_for;

/// Chromium reads commands from descriptor 3, and answers on 4.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --remote-debugging-pipe --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";

pub(crate) struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    /// Uncaught exceptions, and what the browser refused to do.
    pub(crate) complaints: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH]).arg(profile.path());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, answers, session: None, complaints: Vec::new(), _profile: profile };

        let mut target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        target["flatten"] = true.into();
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call("Page.navigate", json!({ "url": url }));
        browser
    }

    /// Evaluates JavaScript until it gives something other than `false`, `""` or nothing.
    #[track_caller]
    pub(crate) fn until(&mut self, expression: &str) -> Value {
        wait_for(expression, || {
            let request = json!({ "expression": expression, "returnByValue": true });
            let value = self.call("Runtime.evaluate", request)["result"]["value"].take();
            (!value.is_null() && value != false && value != "").then_some(value)
        })
    }

    /// Types into the field that has the focus, and presses Enter.
    pub(crate) fn enter(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text }));
        self.call("Input.dispatchKeyEvent", json!({ "type": "char", "text": "\r" }));
    }

    /// Presses and releases a key such as `Tab`.
    pub(crate) fn press(&mut self, key: &str) {
        let code = match key {
            "Tab" => 9,
            "Enter" => 13,
            "Escape" => 27,
            "ArrowLeft" => 37,
            _ => panic!("no code is known for {key}"),
        };
        let mut event = json!({ "key": key, "code": key, "windowsVirtualKeyCode": code, "text": if key == "Enter" { "\r" } else { "" } });
        for kind in ["keyDown", "keyUp"] {
            event["type"] = kind.into();
            self.call("Input.dispatchKeyEvent", event.clone());
        }
    }

    /// Clicks in the middle of an element, once it is shown.
    pub(crate) fn click(&mut self, id: &str) {
        let mut event = self.until(&format!(
            "{{ const {{ x, y, width, height }} = document.getElementById('{id}').getBoundingClientRect(); \
            width > 0 && {{ x: x + width / 2, y: y + height / 2, button: 'left', clickCount: 1 }} }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            event["type"] = kind.into();
            self.call("Input.dispatchMouseEvent", event.clone());
        }
    }

    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").expect("Chromium runs");
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has stopped, or is not on the PATH");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            let is_refusal = message["params"]["entry"]["source"] == "security";
            if is_refusal || message["method"] == "Runtime.exceptionThrown" {
                self.complaints.push(message);
            }
        }
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when the pipe closes.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
