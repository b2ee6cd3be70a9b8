//! The kinds that are a pod or hold a pod template.

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    kinds::ApiKind,
    parse::{FieldError, parse},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodCarrier {
    #[default]
    Pod,
    DaemonSet,
    CronJob,
    /// Any other kind with a template at `spec.template`.
    Workload,
}

#[derive(Deserialize)]
struct WithSpec<T> {
    spec: T,
}

#[derive(Deserialize)]
struct WithTemplate<T> {
    template: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WithJobTemplate<T> {
    job_template: WithSpec<WithTemplate<T>>,
}

impl PodCarrier {
    pub fn kinds() -> impl Iterator<Item = ApiKind> {
        [ApiKind::POD].into_iter().chain(ApiKind::WORKLOADS)
    }

    pub fn of(group: &str, kind: &str) -> Option<Self> {
        Some(match Self::kinds().find(|known| known.is(group, kind))? {
            ApiKind::POD => Self::Pod,
            ApiKind::DAEMON_SET => Self::DaemonSet,
            ApiKind::CRON_JOB => Self::CronJob,
            _ => Self::Workload,
        })
    }

    /// The JSON Pointer of the pod or template.
    pub fn pointer(self) -> &'static str {
        match self {
            Self::Pod => "",
            Self::DaemonSet | Self::Workload => "/spec/template",
            Self::CronJob => "/spec/jobTemplate/spec/template",
        }
    }

    /// Where the pod's spec is, as messages spell it.
    pub fn spec_path(self) -> &'static str {
        match self {
            Self::Pod => "spec",
            Self::DaemonSet | Self::Workload => "spec.template.spec",
            Self::CronJob => "spec.jobTemplate.spec.template.spec",
        }
    }

    pub fn read_pod<T: DeserializeOwned>(self, json: &str) -> Result<T, FieldError> {
        let spec = match self {
            Self::Pod => return parse(json),
            Self::DaemonSet | Self::Workload => parse::<WithSpec<WithTemplate<T>>>(json)?.spec,
            Self::CronJob => parse::<WithSpec<WithJobTemplate<T>>>(json)?.spec.job_template.spec,
        };
        Ok(spec.template)
    }
}
