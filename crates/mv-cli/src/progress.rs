//! A progress bar on standard error, if that is a terminal.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mv_index::{Index, Progress, Stage};

/// It is cleared when dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        Self(ProgressBar::no_length())
    }

    /// `total` is zero where it is unknown.
    pub fn show(&self, step: &str, done: usize, total: usize) {
        show(&self.0, step, done, total);
    }

    /// Waits for the upkeep that a write has started, which would end with the process.
    pub fn wait_for_upkeep(&self, index: &Index) {
        if index.is_maintaining() {
            self.show("upkeep", 0, 0);
            index.wind_down();
            if index.info().is_ok_and(|info| info.upkeep_due) {
                self.0
                    .suspend(|| crate::terminal::tell("note: upkeep remains, for later writes or `mvsearch maintain`"));
            }
        }
    }

    /// For the index to report to.
    pub fn progress(&self) -> Progress {
        let (bar, told) = (self.0.clone(), Mutex::new(false));
        Progress::new(move |stage, done, total| {
            // The lock keeps threads from interleaving their updates.
            let Ok(mut told) = told.lock() else { return true };
            if stage == Stage::Waiting && !std::mem::replace(&mut *told, true) {
                bar.suspend(|| crate::terminal::tell("waiting for another writer to finish"));
            }
            show(&bar, &stage.to_string(), done, total);
            true
        })
    }
}

fn show(bar: &ProgressBar, step: &str, done: usize, total: usize) {
    if bar.is_hidden() {
        return;
    }
    if bar.message() != step || bar.length() != Some(total as u64) {
        let template = match total {
            0 => "{msg:12} {spinner} {elapsed}",
            _ => "{msg:12} {wide_bar} {human_pos}/{human_len}, {eta} left",
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_message(step.to_owned());
        bar.set_length(total as u64);
        bar.reset();
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar.set_position(done as u64);
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
