//! The page in examples/web, in headless Chromium, against a cluster on another origin.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use muster_client::v1;
use serde_json::json;

use crate::chromium::Browser;
use crate::harness::{Folder, Process, heavily, wait_for};
use crate::raw::{Caller, encoded};

/// Serves examples/web until the tests end, and gives the port.
pub(crate) fn serve_example() -> u16 {
    fn answer(mut stream: TcpStream) -> Option<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let name = Path::new(head.first()?.split([' ', '?']).nth(1)?).file_name()?;
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../examples/web").join(name);
        let kind = if file.extension()? == "js" { "javascript" } else { "html" };
        let body = fs::read_to_string(file).ok()?;
        write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/{kind}\r\n\r\n{body}").ok()
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(|| answer(stream));
        }
    });
    port
}

struct Page {
    browser: Process,
    _profile: Folder,
}

impl Page {
    fn open(origin: &str, gateway: &str, mode: &str, transport: &str) -> Self {
        let profile = Folder::new();
        let browser = Process::start(
            Command::new("chromium")
                .args(["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr"])
                .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
                .arg(format!("--user-data-dir={}", profile.join("profile").display()))
                // Without a debugger to wait for, a headless browser may exit once the page has loaded.
                .arg("--remote-debugging-port=0")
                .arg(format!(
                    "{origin}/index.html?gateway={gateway}&mode={mode}&transport={transport}"
                )),
        );
        Self { browser, _profile: profile }
    }

    #[track_caller]
    fn shows(&self, line: &str) {
        wait_for(line, || self.browser.stderr().contains(line).then_some(()));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn two_pages_wait_for_seats_and_play_a_match_over_webtransport_and_websocket() {
    heavily(async {
        let (folder, origin) = (Folder::new(), format!("http://127.0.0.1:{}", serve_example()));
        let config = format!("web.allowed_origins = ['{origin}']");
        let up = folder.up("--servers 1 --capacity 2 --match-length 3s", &config);
        let seated = [up.seated("a").await, up.seated("b").await];

        let transports = ["WebTransport", "WebSocket"];
        let pages = transports
            .map(|transport| Page::open(&origin, &up.gateway, "passthrough-1v1", transport));
        pages.iter().for_each(|page| page.shows("Waiting at position"));
        for (session, _) in seated {
            session.leave().await.unwrap();
        }
        for (page, transport) in pages.iter().zip(transports) {
            page.shows(&format!("Played over {transport}: 59 of 59 inputs confirmed"));
            page.shows("The match has ended");
        }
    });
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_reads_a_refusal_and_a_page_of_another_site_reaches_nothing() {
    heavily(async {
        let folder = Folder::new();
        let [ours, theirs] = [(); 2].map(|()| format!("http://127.0.0.1:{}", serve_example()));
        let up = folder.up("--servers 1", &format!("web.allowed_origins = ['{ours}']"));

        Page::open(&theirs, &up.gateway, "arena-1v1", "").shows("Failed: no WebSocket opens");
        assert_eq!(folder.status()["players_registered"], 0);
        Page::open(&ours, &up.gateway, "chess", "").shows("Failed: there is no mode");

        let (_, gateway) = Caller::new(&up.gateway).log_in("ann").await;
        let connected: v1::ConnectResponse = gateway.call("GatewayService/Connect", ()).await;
        let quic = encoded(connected.session_pass.unwrap().quic.unwrap()).to_vec();
        let over_quic = format!(
            "(await import('./web-transport.js')).openWebTransport(Uint8Array.from({quic:?}))"
        );
        // An empty message, which `Login` refuses, shows whether gRPC-Web gets through.
        let call = "{ method: 'POST', headers: { 'content-type': 'application/grpc-web+proto' }, body: new Uint8Array(5) }";
        let over_grpc_web = format!("fetch('{}/muster.v1.AuthService/Login', {call})", up.gateway);
        for (origin, expected) in [(&ours, "fulfilled"), (&theirs, "rejected")] {
            let mut browser = Browser::open(&format!("{origin}/index.html"));
            browser.until("document.forms.length > 0");
            let attempts = format!("await Promise.allSettled([{over_quic}, {over_grpc_web}])");
            browser.until(&format!("(async () => window.outcomes = {attempts})(), true"));
            assert_eq!(
                browser.until("window.outcomes?.map((own) => own.status)"),
                json!([expected, expected])
            );
        }
    });
}
