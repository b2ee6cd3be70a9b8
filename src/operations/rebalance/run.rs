//! A whole run: the plan and, with `--apply`, round after round of moves.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem,
    time::Duration,
};

use anyhow::ensure;
use foldhash::HashMap;
use tokio::time::{Instant, sleep};

use super::{
    arrival::{Arrival, Stage},
    evictor::Evictor,
    outcome::{Ending, Eviction, NotMoved, Rebalanced},
    restarter::restart,
};
use crate::{
    analysis::{
        Unseen,
        rebalance::{Action, Leave, Plan, RestartCause, Scope, Step, plan},
    },
    objects::ApiKind,
    operations::{cluster_api::ClusterApi, rebalance::arrival::POLL},
    progress::{Progress, Silent},
    source::load::{ClusterState, Loader, Wanted},
    text::printable,
};

pub struct RebalanceRequest<'a> {
    pub namespace: Option<&'a str>,
    pub pool: Option<&'a str>,
    pub leave: Leave,
    /// `None` only plans.
    pub apply: Option<Pace>,
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// How many replacements may be starting at once.
    pub batch: usize,
    pub timeout: Duration,
}

pub async fn rebalance(loader: &Loader, request: &RebalanceRequest<'_>) -> anyhow::Result<Rebalanced> {
    let mut apply = None;
    if let Some(pace) = request.apply {
        apply = Some((loader.needed_cluster("--apply evicts from a cluster").await?, pace));
    }
    let state = loader
        .load(&Wanted {
            may_lack_crds: false,
            ..Wanted::for_moving(request.leave.restart)
        })
        .await?;
    // Without these a plan only lacks advice, or keeps more pods. Without anything else it may be wrong.
    let harmless = [
        ApiKind::NODE_POOL,
        ApiKind::DEVICE_CLASS,
        ApiKind::QUOTA,
        ApiKind::CSI_NODE,
        ApiKind::VOLUME_CLAIM,
        ApiKind::EVENT,
    ]
    .map(Unseen::Kind);
    let unseen = &state.inventory.unseen;
    ensure!(
        apply.is_none() || unseen.iter().all(|one| harmless.contains(one)),
        "nothing is evicted on a plan that leaves out {}; grant `list` on those",
        Unseen::list(unseen)
    );
    state.check_namespace(request.namespace)?;
    let has_restarts = request.leave.restart && !state.inventory.sources.workloads.is_empty();
    state.check_files_hold(if has_restarts {
        &[ApiKind::NODE, ApiKind::POOL]
    } else {
        &[ApiKind::NODE, ApiKind::POD, ApiKind::POOL]
    })?;
    let plan = request.plan(&state, &*loader.reporter.start("Planning"))?;
    let mut done = Rebalanced {
        plan,
        endings: HashMap::default(),
        stopped: None,
    };
    if let Some((cluster, pace)) = apply {
        carry_out(
            cluster,
            state,
            request,
            pace,
            &mut done,
            &*loader.reporter.start("Moving"),
        )
        .await;
    }
    Ok(done)
}

pub(super) async fn carry_out(
    cluster: &impl ClusterApi,
    state: ClusterState,
    request: &RebalanceRequest<'_>,
    pace: Pace,
    done: &mut Rebalanced,
    progress: &dyn Progress,
) {
    let evictor = Evictor {
        cluster,
        state,
        leave: request.leave,
        timeout: pace.timeout,
        touched: BTreeSet::new(),
        next_listing: Instant::now(),
    };
    let mut run = Run {
        evictor,
        request,
        pace,
        done,
        progress,
        starting: VecDeque::new(),
        arrived: Vec::new(),
    };
    if let Err(NotMoved::All(cause)) = Box::pin(run.all()).await {
        run.done.stopped.get_or_insert(cause);
    }
    run.finish_starting(VecDeque::is_empty).await;
}

impl RebalanceRequest<'_> {
    pub(super) fn plan(&self, state: &ClusterState, progress: &dyn Progress) -> anyhow::Result<Plan> {
        let scope = Scope::new(&state.snapshot, self.namespace, self.pool)?;
        Ok(plan(&state.snapshot, &state.inventory, &scope, self.leave, progress))
    }
}

struct Run<'a, A> {
    evictor: Evictor<'a, A>,
    request: &'a RebalanceRequest<'a>,
    pace: Pace,
    done: &'a mut Rebalanced,
    progress: &'a dyn Progress,
    /// Replacements that have a node, and are not available yet.
    starting: VecDeque<Arrival>,
    /// Those that are, and whose old pod may still hold its room.
    arrived: Vec<Arrival>,
}

impl<A: ClusterApi> Run<'_, A> {
    async fn all(&mut self) -> Result<(), NotMoved> {
        self.restart(RestartCause::Outage).await?;
        while self.round().await? {
            let may_move = |step: &Step| {
                self.done.is_open(step) && !matches!(&step.action, Action::Keep(reason) if !reason.may_pass())
            };
            if !self.done.plan.steps.iter().any(may_move) {
                break;
            }
            self.plan_again().await?;
        }
        self.restart(RestartCause::OutdatedTemplate).await
    }

    async fn restart(&mut self, cause: RestartCause) -> Result<(), NotMoved> {
        for planned in self
            .done
            .plan
            .restarts
            .iter()
            .filter(|one| one.cause == cause && one.obstacle.is_none())
        {
            self.progress.remark(&format!("Restarting {}.", planned.workload));
            let ending = match restart(&mut self.evictor, planned).await {
                Err(NotMoved::Kept(reason)) => Eviction::new(Ending::Skipped, format!("{reason}.")),
                Err(NotMoved::Pod(result, message)) => Eviction::new(result, message),
                result => result?,
            };
            // One workload that cannot start must not keep the others from it.
            if ending.result == Ending::Restarted && cause == RestartCause::OutdatedTemplate {
                self.done.stopped = Some(ending.message.clone());
            }
            self.done.endings.insert(planned.workload.clone(), ending);
            self.evictor.refresh_namespace(&planned.workload.namespace).await?;
            self.check_not_stopped()?;
        }
        Ok(())
    }

    /// Takes one pod of each workload in turn. Says whether any has moved.
    async fn round(&mut self) -> Result<bool, NotMoved> {
        let mut by_workload = BTreeMap::<_, VecDeque<_>>::new();
        for (position, step) in self.done.plan.steps.iter().enumerate() {
            let is_due = !matches!(step.action, Action::Keep(_) | Action::Restart { to: None });
            if is_due && self.done.is_open(step) {
                by_workload.entry(&step.workload).or_default().push_back(position);
            }
        }
        let (mut queues, mut has_moved): (VecDeque<_>, _) = (by_workload.into_values().collect(), false);
        while let Some(mut queue) = queues.pop_front() {
            let Some(position) = queue.pop_front() else { continue };
            let (workload, batch) = (self.done.plan.steps[position].workload.clone(), self.pace.batch);
            self.finish_starting(|starting| {
                starting.len() < batch && starting.iter().all(|arrival| arrival.workload != workload)
            })
            .await;
            self.check_not_stopped()?;
            let (result, message) = match self.move_one(position).await {
                Ok(()) => {
                    has_moved = true;
                    queues.push_back(queue);
                    continue;
                }
                Err(NotMoved::Pod(result, message)) => (result, message),
                Err(NotMoved::Kept(reason)) => (Ending::Skipped, format!("{reason}.")),
                Err(stop) => return Err(stop),
            };
            // A budget that refuses one pod would refuse the workload's other pods too.
            let others = if result == Ending::Blocked {
                mem::take(&mut queue)
            } else {
                VecDeque::new()
            };
            for position in others.into_iter().chain([position]) {
                self.done.endings.insert(
                    self.done.plan.steps[position].pod.clone(),
                    Eviction::new(result, &message),
                );
            }
            queues.push_back(queue);
        }
        self.finish_starting(VecDeque::is_empty).await;
        self.check_not_stopped()?;
        Ok(has_moved)
    }

    fn check_not_stopped(&self) -> Result<(), NotMoved> {
        self.done
            .stopped
            .clone()
            .map_or(Ok(()), |cause| Err(NotMoved::All(cause)))
    }

    /// The next move is judged only once the scheduler has picked this one's node.
    async fn move_one(&mut self, position: usize) -> Result<(), NotMoved> {
        let step = &mut self.done.plan.steps[position];
        let arrival = self.evictor.start(step).await?;
        let (pod, verb) = (
            step.pod.clone(),
            if matches!(step.action, Action::Restart { .. }) {
                "Restarted"
            } else {
                "Evicted"
            },
        );
        self.progress
            .remark(&printable(&format!("{verb} {}/{}.", pod.namespace, pod.name)));
        self.progress
            .report(self.done.endings.len(), self.done.plan.steps.len());
        match arrival {
            None => drop(self.done.endings.insert(
                pod.clone(),
                Eviction {
                    was_forced: true,
                    ..Eviction::new(Ending::Evicted, "")
                },
            )),
            Some(mut arrival) => {
                if arrival.reach(self.evictor.cluster, Stage::Bound).await {
                    self.starting.push_back(arrival);
                } else {
                    self.give_up(&arrival);
                }
            }
        }
        self.evictor.refresh_namespace(&pod.namespace).await
    }

    /// Waits until `is_enough` holds of the replacements that are still starting.
    async fn finish_starting(&mut self, is_enough: impl Fn(&VecDeque<Arrival>) -> bool) {
        while !is_enough(&self.starting) {
            for mut arrival in mem::take(&mut self.starting) {
                match arrival.stage(self.evictor.cluster).await {
                    Ok(Stage::Available | Stage::Alone) => {
                        self.done
                            .endings
                            .insert(arrival.old.clone(), Eviction::new(Ending::Replaced, ""));
                        self.arrived.push(arrival);
                    }
                    _ if arrival.is_late() => self.give_up(&arrival),
                    _ => self.starting.push_back(arrival),
                }
            }
            if !is_enough(&self.starting) {
                sleep(POLL).await;
            }
        }
    }

    fn give_up(&mut self, arrival: &Arrival) {
        let message = format!(
            "no replacement for {} came within {}s, or it is not ready; see `usher explain`",
            arrival.workload,
            self.pace.timeout.as_secs()
        );
        self.done.stopped.get_or_insert(message.clone());
        let result = if arrival.is_restart {
            Ending::Restarted
        } else {
            Ending::Evicted
        };
        self.done
            .endings
            .insert(arrival.old.clone(), Eviction::new(result, message));
    }

    /// The moved pods have left room, and their replacements are ready, so further pods may be able to move.
    async fn plan_again(&mut self) -> Result<(), NotMoved> {
        let deadline = Instant::now() + self.pace.timeout;
        for mut arrival in mem::take(&mut self.arrived) {
            (arrival.deadline, arrival.must_be_ready) = (deadline, false);
            arrival.reach(self.evictor.cluster, Stage::Alone).await;
        }
        for namespace in self.evictor.touched.clone() {
            self.evictor.refresh_namespace(&namespace).await?;
        }
        let mut fresh: HashMap<_, _> = self
            .request
            .plan(&self.evictor.state, &Silent)?
            .steps
            .into_iter()
            .map(|step| (step.uid.clone(), step))
            .collect();
        for position in 0..self.done.plan.steps.len() {
            let step = &self.done.plan.steps[position];
            if self.done.is_open(step)
                && let Some(again) = fresh.remove(&step.uid)
            {
                self.done.endings.remove(&step.pod);
                self.done.plan.steps[position] = again;
            }
        }
        Ok(())
    }
}
