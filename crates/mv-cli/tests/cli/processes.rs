use std::fs;
use std::time::Duration;

use mv_index::{Index, Progress};

use crate::shell::{Shell, point};

const ADD: &str = "add index --vectors vectors.npy --doclens doclens.txt";

#[test]
fn damage_is_named_by_check_and_crashes_nothing() {
    let shell = Shell::new();
    shell.generate(2100, 8);
    shell.ok(ADD);
    for path in fs::read_dir(shell.path("index")).unwrap().map(|entry| entry.unwrap().path()) {
        let sound = fs::read(&path).unwrap();
        let mut flipped = sound.clone();
        let Some(byte) = flipped.get_mut(sound.len() / 2) else { continue };
        *byte ^= 0x10;
        for damaged in [&flipped[..], &sound[..sound.len() / 2]] {
            fs::write(&path, damaged).unwrap();
            shell.fails("check index", path.file_name().unwrap().to_str().unwrap());
            for line in ["search index --queries queries.npy", "info index", "diagnose index"] {
                let output = shell.command(line).output().unwrap();
                assert!(matches!(output.status.code(), Some(0 | 1)), "{line}: {output:?}");
            }
        }
        fs::write(&path, sound).unwrap();
    }
    shell.ok("check index");
}

#[test]
fn a_killed_writer_leaves_the_old_version_or_the_new() {
    let shell = Shell::new();
    shell.generate(300, 2);
    shell.ok(ADD);
    let mut count = 300;
    for round in 1..=24 {
        let (line, change) = match round % 3 {
            0 => (format!("{ADD} --first-id {}", 1000 * round), 300),
            1 => (format!("delete index {round} {}", 100 + round), -2),
            _ => ("compact index".into(), 0),
        };
        let mut child = shell.command(&line).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(50 * round * round));
        child.kill().unwrap();
        let (finished, now) = (child.wait().unwrap().success(), shell.len("index") as i64);
        assert!(now == count + change || now == count && !finished, "{line}: from {count} to {now}");
        shell.ok("check index");
        count = now;
    }
}

#[test]
fn a_killed_first_add_does_not_bind_the_retry() {
    let shell = Shell::new();
    shell.generate(20_000, 8);
    shell.lines("plane.jsonl", [point("a", 1.0, 0.0)]);
    let mut child = shell.command(ADD).spawn().unwrap();
    while !shell.path("index/first-add-unfinished").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    shell.ok("add index --vectors plane.jsonl --metric l2");
    assert_eq!(shell.len("index"), 1);
}

#[test]
fn writers_wait_their_turn_and_none_is_lost() {
    let shell = Shell::new();
    shell.generate(50, 2);
    let start = |turn: usize| shell.command(&format!("{ADD} --first-id {}", 100 * turn)).spawn().unwrap();
    let finish = |children: [std::process::Child; 3]| {
        for output in children.map(|child| child.wait_with_output().unwrap()) {
            assert!(output.status.success(), "{output:?}");
        }
    };
    finish([0, 1, 2].map(start));
    let held = Index::open(shell.path("index")).unwrap().writer(Progress::default()).unwrap();
    let waiting = [3, 4, 5].map(start);
    assert_eq!(shell.found("search index --queries queries.npy -k 999").len(), 150);
    drop(held);
    finish(waiting);
    assert_eq!(shell.len("index"), 300);
}
