//! A hash of what decides a model's vectors. Indexes store it, so what goes into it must never change.

use twox_hash::XxHash3_128;

#[derive(Default)]
pub(crate) struct Identity(Vec<u8>);

impl Identity {
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend(XxHash3_128::oneshot(bytes).to_le_bytes());
    }

    pub fn list(&mut self, numbers: impl IntoIterator<Item = impl Into<u64>>) {
        let bytes: Vec<u8> = numbers.into_iter().flat_map(|number| number.into().to_le_bytes()).collect();
        self.bytes(&bytes);
    }

    pub fn finish(&self) -> String {
        hex(XxHash3_128::oneshot(&self.0))
    }
}

pub(crate) fn hex(hash: u128) -> String {
    format!("{hash:032x}")
}
