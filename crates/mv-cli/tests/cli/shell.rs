//! A scratch folder to run commands in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use mv_index::Generator;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mv-encode/tests/tiny-colbert");
pub const DIM: usize = 16;

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn lines(&self, name: &str, lines: impl IntoIterator<Item: ToString>) {
        self.write(name, lines.into_iter().map(|line| line.to_string() + "\n").collect::<String>());
    }

    pub fn npy(&self, name: &str, shape: &[usize], values: &[f32]) {
        let shape: String = shape.iter().map(|size| format!("{size},")).collect();
        let header = format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}"));
        self.write(name, [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytemuck::cast_slice(values)].concat());
    }

    /// `vectors.npy`, `doclens.txt` and `ids.txt` (d0, d1, ...), with 20 `queries.npy` and their `query-ids.txt`.
    pub fn generate(&self, documents: usize, rows: usize) {
        let data = Generator::new(DIM, 8, 1);
        let vectors: Vec<f32> = (0..documents).flat_map(|number| data.document(number, rows).vectors).collect();
        self.npy("vectors.npy", &[documents * rows, DIM], &vectors);
        self.lines("doclens.txt", vec![rows; documents]);
        self.lines("ids.txt", (0..documents).map(|number| format!("d{number}")));
        self.npy("queries.npy", &[20, 4, DIM], &(0..20).flat_map(|number| data.query(number, 4)).collect::<Vec<_>>());
        self.lines("query-ids.txt", (0..20).map(|number| format!("q{number}")));
    }

    /// The word MODEL stands for the tiny checkpoint.
    pub fn command(&self, line: &str) -> Command {
        let words =
            shlex::split(line).unwrap().into_iter().map(|word| if word == "MODEL" { MODEL.into() } else { word });
        let mut command = Command::new(env!("CARGO_BIN_EXE_mvsearch"));
        command.args(words).current_dir(self.0.path()).env("HF_HUB_OFFLINE", "1").env_remove("CLICOLOR_FORCE");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that succeeds says on standard error.
    #[track_caller]
    pub fn notes(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{line}: {notes}");
        notes
    }

    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)) && message.contains(cause), "{line}: {message}");
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// The ids that the first query finds.
    #[track_caller]
    pub fn found(&self, line: &str) -> Vec<String> {
        let hits = self.json(line)[0]["hits"].take();
        hits.as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn len(&self, index: &str) -> u64 {
        self.json(&format!("info {index}"))["documents"].as_u64().unwrap()
    }
}

/// A JSON line for a document of one vector in the plane.
pub fn point(id: &str, x: f32, y: f32) -> Value {
    json!({"id": id, "vectors": [[x, y]], "name": id})
}
