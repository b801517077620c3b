//! A user of the console, who has only a keyboard.

use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};

use crate::chromium::Browser;

/// It gives the name that a screen reader would say for a control.
const NAME_OF: &str =
    "((control) => control.ariaLabel ?? (control.labels?.[0]?.firstChild ?? control).textContent)";
const TEXT: &str = "document.body.innerText";
const SCREENS: [(&str, u32, u32); 2] = [("phone", 360, 740), ("desktop", 1280, 800)];

pub(super) struct Console {
    pub(super) browser: Browser,
}

impl Console {
    pub(super) fn sign_in(url: &str, token: &str) -> Self {
        let mut console = Self { browser: Browser::open(url) };
        console.browser.call("Emulation.setScrollbarsHidden", json!({ "hidden": true }));
        console.browser.until("document.activeElement.id == 'token'");
        console.browser.enter(token);
        console.shows(&["Players seated"]);
        console
    }

    /// Presses Tab until the control of this name has the focus.
    #[track_caller]
    fn reach(&mut self, name: &str) {
        let name = json!(name);
        let within = "(document.querySelector('dialog[open]') ?? document)";
        self.browser.until(&format!(
            "!document.querySelector('[aria-busy]') && [...{within}.querySelectorAll('a, button, input, textarea')].some((own) => own.checkVisibility() && {NAME_OF}(own) == {name})"
        ));
        let has_focus = format!("String({NAME_OF}(document.activeElement) == {name})");
        for _ in 0..200 {
            if self.browser.until(&has_focus) == "true" {
                return;
            }
            self.browser.press("Tab");
        }
        panic!("the keyboard does not reach {name}");
    }

    #[track_caller]
    pub(super) fn choose(&mut self, name: &str) {
        self.reach(name);
        self.browser.press("Enter");
    }

    #[track_caller]
    pub(super) fn tick(&mut self, name: &str) {
        self.reach(name);
        for kind in ["keyDown", "keyUp"] {
            self.browser.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": " ", "code": "Space", "windowsVirtualKeyCode": 32, "text": " " }));
        }
    }

    /// Replaces a field's text. In a field of one line, a line break at the end presses Enter.
    #[track_caller]
    pub(super) fn fill(&mut self, name: &str, text: &str) {
        self.reach(name);
        match self
            .browser
            .until("document.activeElement.select(), document.activeElement.tagName")
            .as_str()
        {
            Some("INPUT") => self.browser.enter(text.trim_end()),
            _ => _ = self.browser.call("Input.insertText", json!({ "text": text })),
        }
    }

    /// Reads what a dialog reveals, and closes that.
    pub(super) fn secret(&mut self) -> String {
        let secret = self
            .browser
            .until("document.activeElement.name == 'secret' && document.activeElement.value");
        self.browser.press("Escape");
        self.browser.until(
            "!document.querySelector('[name=secret]') && !document.querySelector('[aria-busy]')",
        );
        secret.as_str().unwrap().into()
    }

    #[track_caller]
    pub(super) fn shows(&mut self, texts: &[&str]) {
        texts.iter().for_each(|text| {
            drop(self.browser.until(&format!("{TEXT}.includes({})", json!(text))))
        });
    }

    #[track_caller]
    pub(super) fn lacks(&mut self, texts: &[&str]) {
        texts.iter().for_each(|text| {
            drop(self.browser.until(&format!("!{TEXT}.includes({})", json!(text))))
        });
    }

    /// Waits for these texts, and checks that the page fits each screen.
    #[track_caller]
    pub(super) fn look(&mut self, name: &str, texts: &[&str]) {
        self.shows(texts);
        for (screen, width, height) in SCREENS {
            let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
            self.browser.call("Emulation.setDeviceMetricsOverride", size);
            self.browser.until(&format!("innerWidth == {width}"));
            if let Some(folder) = std::env::var_os("SCREENSHOTS") {
                let picture = self
                    .browser
                    .call("Page.captureScreenshot", json!({ "captureBeyondViewport": true }));
                let picture = base64::engine::general_purpose::STANDARD
                    .decode(picture["data"].as_str().unwrap());
                std::fs::write(
                    Path::new(&folder).join(format!("{name}-{screen}.png")),
                    picture.unwrap(),
                )
                .unwrap();
            }
            let fits = "String([document.documentElement, dialog].every((own) => own.scrollWidth <= own.clientWidth))";
            assert_eq!(self.browser.until(fits), "true", "{name} is too wide for a {screen}");
        }
    }

    pub(super) fn download_to(&mut self, folder: &Path) {
        self.browser.call(
            "Page.setDownloadBehavior",
            json!({ "behavior": "allow", "downloadPath": folder }),
        );
    }

    /// Checks that nothing was loaded from elsewhere, became markup, or threw.
    pub(super) fn finish(mut self) {
        let elsewhere = "performance.getEntriesByType('resource').filter((own) => !own.name.startsWith(origin))";
        assert_eq!(self.browser.until(elsewhere), json!([]));
        assert_eq!(self.browser.until("document.images.length"), 1);
        assert_eq!(self.browser.complaints, Vec::<Value>::new());
    }
}
