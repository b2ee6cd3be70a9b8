//! Turns a panic of the YAML parser into a plain failure. libyaml-safer has one for `[!tag, other]`.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Prints nothing, since the caller reports the place in the file. Any other panic is printed as before.
pub fn catch<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                usual(panic);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CATCHING.set(false);
    result.ok()
}
