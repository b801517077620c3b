//! Shows on standard error that a long command is getting on.

use std::io::{self, Write};
use std::ops::Deref;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use muster_report::Unit;

const LINE_INTERVAL: Duration = Duration::from_secs(2);

/// A bar on a terminal, and elsewhere a line now and then. It goes when it is dropped.
pub(crate) struct Progress {
    bar: ProgressBar,
    /// The thread that prints the lines ends with this.
    _printing: mpsc::Sender<()>,
}

impl Progress {
    pub(crate) fn towards(total: u64, doing: &'static str) -> Self {
        Self::show(ProgressBar::new(total), "{msg} {wide_bar} {percent}%, {eta} left", doing)
    }

    /// Shows work whose size is not known.
    pub(crate) fn open_ended(doing: &'static str) -> Self {
        let progress =
            Self::show(ProgressBar::no_length(), "{spinner} {msg}{done}, after {elapsed}", doing);
        progress.enable_steady_tick(Duration::from_millis(200));
        progress
    }

    fn show(bar: ProgressBar, template: &str, doing: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let style = style.with_key(
            "done",
            |state: &indicatif::ProgressState, to: &mut dyn std::fmt::Write| {
                _ = to.write_str(&done(state.pos(), None));
            },
        );
        let bar = bar.with_style(style).with_message(doing);
        let (printing, dropped) = mpsc::channel();
        let shown = bar.clone();
        std::thread::spawn(move || {
            while shown.is_hidden()
                && dropped.recv_timeout(LINE_INTERVAL) == Err(RecvTimeoutError::Timeout)
            {
                let (done, seconds) =
                    (done(shown.position(), shown.length()), shown.elapsed().as_secs());
                _ = writeln!(io::stderr(), "{}{done}, after {seconds} s", shown.message());
            }
        });
        Self { bar, _printing: printing }
    }
}

fn done(position: u64, total: Option<u64>) -> String {
    match total {
        _ if position == 0 => String::new(),
        Some(total) => format!(": {}%", 100 * position.min(total) / total.max(1)),
        None => format!(": {} so far", Unit::Count.format(position as f64)),
    }
}

impl Deref for Progress {
    type Target = ProgressBar;

    fn deref(&self) -> &ProgressBar {
        &self.bar
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
