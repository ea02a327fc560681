//! Upkeep and backups.

use crate::shell::Shell;

#[test]
fn a_command_finishes_its_upkeep_and_maintain_finishes_what_is_left() {
    let shell = Shell::new();
    shell.generate(4200, 2);
    shell.ok("add index --vectors vectors.npy --doclens doclens.txt --ids ids.txt");
    let state = || {
        let info = shell.json("info index");
        (info["upkeep_due"] == true, info["deleted"].as_u64().unwrap())
    };
    let upkeep = std::fs::File::create(shell.path("index/upkeep.lock")).unwrap();
    upkeep.lock().unwrap();
    shell.lines("gone.txt", (0..1100).map(|number| format!("d{number}")));
    shell.ok("delete index --ids gone.txt");
    assert_eq!(state(), (true, 1100));
    drop(upkeep);

    assert!(shell.ok("backup index copy").contains("3100 documents"));
    shell.fails("backup index copy", "already exists");
    assert!(shell.ok("maintain copy").contains("1 segment"));
    assert!(shell.ok("maintain copy").contains("no upkeep"));

    shell.ok("delete index d2000");
    assert_eq!(state(), (false, 0));
}
