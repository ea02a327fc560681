//! A process of its own, because the global pool can be started only once.

use mv_encode::Model;
use rayon::ThreadPoolBuilder;

/// The global pool's threads do not survive a fork, so Python's callers must be able to avoid it.
#[test]
fn work_stays_in_the_callers_pool() {
    let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tiny-colbert")).unwrap();
    let texts = vec!["the sea and the moon ".repeat(50); 8];
    model.split(&texts[0], 20).unwrap();
    ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
        model.encode_documents(&texts).unwrap();
        model.encode_queries(&texts).unwrap();
    });
    assert!(ThreadPoolBuilder::new().build_global().is_ok(), "the global pool was started");
}
