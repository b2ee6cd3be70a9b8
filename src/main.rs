//! The `usher` program.

/// glibc's allocator holds on to large bodies' memory, and musl's is slow under threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kube_usher::run()
}
