//! Killing a process at any moment of its writes, upkeep, migration and backup.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use mv_index::{Error, FORMAT_VERSION, Index, Progress};

use crate::format::fixture_of;
use crate::processes::{advance, index_of_child, spawn, this_binary, version};
use crate::support::*;
use crate::upkeep::neglected;

const TASK: &str = "MV_TEST_CHILD_TASK";
const TASKS: [&str; 4] = ["writes", "upkeep", "migration", "backup"];
const STARTED: &str = "started";
const ACKNOWLEDGED: &str = "acknowledged ";

/// Printing fails, and ends this, if the parent is gone.
fn work(index: &Index, task: &str) {
    println!("\n{STARTED}");
    let write = || println!("\n{ACKNOWLEDGED}{}", advance(index));
    std::thread::scope(|scope| {
        let aside = scope.spawn(|| match task {
            "backup" => index.backup(index.path().join("copy"), &Progress::default()),
            _ => index.maintain(&Progress::default()),
        });
        (0..if task == "writes" { 6 } else { 1 }).for_each(|_| write());
        while !aside.is_finished() {
            write();
            std::thread::sleep(Duration::from_millis(1));
        }
        aside.join().unwrap().unwrap();
    });
}

fn index_for(task: &str) -> Scratch {
    match task {
        "upkeep" => neglected(),
        "migration" => Scratch::copy_of(&fixture_of(1)),
        "backup" => standard().0,
        _ => Scratch::of(DIM, &texts(0..300, 4)),
    }
}

/// Runs a child until it ends or `delay` has passed, checks what it leaves, and says how long it ran.
fn run_and_kill(task: &str, delay: Option<Duration>, finishes_upkeep: bool) -> Duration {
    let mut index = index_for(task);
    let others = index.len().unwrap();
    let mut command = this_binary();
    command.env(TASK, task);
    let mut child = spawn(command, index.path());
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line == STARTED).expect("the child failed");
    let started = Instant::now();
    let reader = std::thread::spawn(|| lines.filter_map(|line| line.strip_prefix(ACKNOWLEDGED)?.parse().ok()).last());
    if let Some(delay) = delay {
        std::thread::sleep(delay);
        child.kill().unwrap();
    }
    let (status, took) = (child.wait().unwrap(), started.elapsed());
    assert!(status.success() || delay.is_some() && status.code() != Some(101), "the child panicked");
    let acknowledged: u64 = reader.join().unwrap().unwrap_or(0);

    let assert_whole = |index: &Index| {
        index.check().unwrap();
        assert_eq!(index.len().unwrap(), others + if version(index) > 0 { 3 } else { 0 }, "{task} after {delay:?}");
    };
    index.reopen();
    assert!((acknowledged..=acknowledged + 1).contains(&version(&index)), "{task} after {delay:?}");
    assert_whole(&index);
    if task == "backup" {
        let copy = index.path().join("copy");
        if let Err(Error::NotFound(_)) = Index::open(&copy) {
            index.backup(&copy, &Progress::default()).unwrap();
        }
        assert_whole(&Index::open(&copy).unwrap());
        std::fs::remove_dir_all(copy).unwrap();
    }
    if finishes_upkeep {
        advance(&index);
        index.maintain(&Progress::default()).unwrap();
        index.wind_down();
        assert_whole(&index);
        let info = index.info().unwrap();
        let on_disk: u64 = files(index.path()).iter().map(|file| file.metadata().unwrap().len()).sum();
        assert_eq!((on_disk, info.format_version), (info.bytes, FORMAT_VERSION));
    }
    took
}

fn kill_each_task(rounds: u32) {
    if let Some(index) = index_of_child() {
        return work(&index, &std::env::var(TASK).unwrap());
    }
    for task in TASKS {
        let whole = run_and_kill(task, None, true);
        for round in 0..rounds {
            run_and_kill(task, Some(whole * round / rounds), task != "upkeep" || round % 8 == 0);
        }
    }
}

#[test]
fn a_killed_process_loses_nothing_that_it_acknowledged() {
    kill_each_task(6);
}

#[test]
#[ignore = "slow: 1,000 kills"]
fn a_thousand_kills_lose_nothing() {
    kill_each_task(250);
}
