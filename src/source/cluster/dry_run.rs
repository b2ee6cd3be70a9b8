//! What the API server says to a pod that is only tried out.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::client::ClusterError;
use crate::api::SHOWN;

pub enum AdmissionAnswer {
    /// The pod as admission leaves it.
    Admitted(Value),
    /// The user may create no pod there, so admission was not asked.
    NotPermitted(ClusterError),
    Refused(Refusal),
}

pub struct Refusal {
    pub error: ClusterError,
    /// Empty if another webhook, or the API server itself, refused.
    pub denials: Vec<Denial>,
}

/// A line from Usher or from standby, such as `[pool-not-granted] spec.tolerations[0] tolerates ...`.
#[derive(Debug, PartialEq, Eq)]
pub struct Denial {
    pub code: String,
    pub message: String,
}

impl AdmissionAnswer {
    /// The API server passes a denial on as text alone, so that text is read here, and nowhere else.
    pub fn of_error(error: ClusterError) -> Result<Self, ClusterError> {
        match &error {
            ClusterError::Forbidden(message) if message.contains("cannot create resource") => {
                Ok(Self::NotPermitted(error))
            }
            ClusterError::Forbidden(message) | ClusterError::Rejected { message, .. } => {
                let denials = message.split("\\n").filter_map(Denial::of_line).collect();
                Ok(Self::Refused(Refusal { error, denials }))
            }
            _ => Err(error),
        }
    }
}

impl Refusal {
    /// Quotas come last, so all else has let the pod pass.
    pub fn is_of_full_quota(&self) -> bool {
        self.denials.is_empty()
            && self
                .fault_of_pod()
                .is_some_and(|message| message.contains("is forbidden: exceeded quota: "))
    }

    /// The pod that Usher has sent back, if the dry run asked for it.
    pub fn shown_pod(&self) -> Option<Value> {
        let (_, encoded) = self.fault_of_pod()?.split_once(SHOWN)?;
        serde_json::from_slice(&STANDARD.decode(encoded).ok()?).ok()
    }

    /// The message, if the fault is this pod's. Otherwise any other pod would fare no better.
    pub fn fault_of_pod(&self) -> Option<&str> {
        if self.denials.iter().any(|denial| denial.code == "usher-down") {
            return None;
        }
        match &self.error {
            ClusterError::Forbidden(message)
            | ClusterError::Rejected {
                code: 400 | 422,
                message,
            } => Some(message),
            _ => None,
        }
    }
}

impl Denial {
    fn of_line(line: &str) -> Option<Self> {
        let line = line
            .split_once("denied the request: ")
            .or(line.split_once("denied request: "))
            .map_or(line, |(_, rest)| rest);
        let (code, message) = line.strip_prefix('[')?.split_once("] ")?;
        Some(Self {
            code: code.to_owned(),
            message: message.to_owned(),
        })
    }

    /// Empty if the message starts with none.
    pub fn field(&self) -> &str {
        self.message
            .split(' ')
            .next()
            .filter(|word| word.contains('.') || *word == "spec")
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(message: &str) -> Refusal {
        match AdmissionAnswer::of_error(ClusterError::Forbidden(message.to_owned())) {
            Ok(AdmissionAnswer::Refused(refusal)) => refusal,
            _ => panic!("{message} is no refusal"),
        }
    }

    #[test]
    fn each_line_of_a_denial_has_its_code_and_field() {
        let refusal =
            refusal(r#"admission webhook "x" denied the request: [a] spec.tolerations[0] is bad\n[b] It too"#);
        let read: Vec<_> = refusal.denials.iter().map(|one| (&*one.code, one.field())).collect();
        assert_eq!(read, [("a", "spec.tolerations[0]"), ("b", "")]);
        assert!(refusal.fault_of_pod().is_some());
    }

    #[test]
    fn an_outage_is_no_fault_of_the_pod() {
        assert_eq!(
            refusal("policy 'x' denied request: [usher-down] Usher is down").fault_of_pod(),
            None
        );
    }
}
