//! How far the leader has come, for its own tasks and for the metrics.

#[derive(Clone, Copy, Default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a separate fact, and most are a metric"
)]
pub struct LeaderProgress {
    pub is_leader: bool,
    /// It has tried to publish in every namespace once.
    pub has_published: bool,
    pub is_bound: bool,
    /// The API server reached a replica with the last probe.
    pub is_reachable: bool,
    pub published: u32,
    pub stale: u32,
    pub unpublished: u32,
}

pub type Shared = tokio::sync::watch::Sender<LeaderProgress>;
