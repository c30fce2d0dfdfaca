//! The checks that every fitted model passes, whatever it predicts. They panic, as tests do.

use serde::{Serialize, de::DeserializeOwned};
use std::fmt::Debug;

/// Checks that `fit` gives the same bytes and `answers` at 1, 2 and 5 threads and after saving and
/// loading, and that a damaged copy is either refused or answers without a panic.
pub fn check_reproducible<M, A>(fit: impl Fn() -> M + Sync, answers: impl Fn(&M) -> A + Sync)
where
    M: Serialize + DeserializeOwned + Send,
    A: PartialEq + Debug + Send,
{
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("a thread pool");
        pool.install(|| {
            let model = fit();
            (postcard::to_stdvec(&model).expect("saves"), answers(&model))
        })
    };
    let (bytes, expected) = run(1);
    for threads in [2, 5] {
        let (other_bytes, other) = run(threads);
        assert!(other_bytes == bytes, "the model differs at {threads} threads");
        assert!(other == expected, "the answers differ at {threads} threads");
    }
    let loaded: M = postcard::from_bytes(&bytes).expect("loads");
    assert!(answers(&loaded) == expected, "the answers differ after loading");
    let mut tree = serde_json::to_value(&loaded).expect("saves as JSON");
    let loaded = M::deserialize(&tree).expect("loads from JSON");
    assert!(answers(&loaded) == expected, "the answers differ after loading from JSON");

    for path in arrays(&tree, String::new()) {
        let whole = tree.pointer(&path).cloned().expect("the path exists");
        tree.pointer_mut(&path).and_then(|array| array.as_array_mut()?.pop());
        if let Ok(damaged) = M::deserialize(&tree) {
            answers(&damaged);
        }
        *tree.pointer_mut(&path).expect("the path exists") = whole;
    }
}

/// The JSON pointers of the arrays in `value`, following only the first element of each.
fn arrays(value: &serde_json::Value, path: String) -> Vec<String> {
    match value {
        serde_json::Value::Object(fields) => {
            fields.iter().flat_map(|(name, field)| arrays(field, format!("{path}/{name}"))).collect()
        }
        serde_json::Value::Array(items) if !items.is_empty() => {
            [arrays(&items[0], format!("{path}/0")), vec![path]].concat()
        }
        _ => Vec::new(),
    }
}
