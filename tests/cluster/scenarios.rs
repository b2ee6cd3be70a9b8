//! Several scenarios on one control plane, which takes longer to start than most of them take to run.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Calls each function with the cluster, in order and also after a failure. Then it names those that failed.
macro_rules! run_each {
    ($cluster:expr, [$($scenario:ident),+ $(,)?]) => {
        $crate::scenarios::assert_none_failed(&[
            $($crate::scenarios::failure_of(stringify!($scenario), || $scenario($cluster))),+
        ])
    };
}
pub(crate) use run_each;

pub fn failure_of(name: &str, scenario: impl FnOnce()) -> Option<&str> {
    eprintln!("scenario {name}");
    catch_unwind(AssertUnwindSafe(scenario)).is_err().then_some(name)
}

#[track_caller]
pub fn assert_none_failed(failures: &[Option<&str>]) {
    let failed: Vec<_> = failures.iter().flatten().collect();
    assert!(failed.is_empty(), "these scenarios failed: {failed:#?}");
}
