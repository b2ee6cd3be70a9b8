//! How full some nodes are, in round figures for people.

use std::cmp::Reverse;

use crate::{analysis::usage::Usage, objects::Amounts};

pub struct Fill<'a> {
    pub resource: &'a str,
    requested: f64,
    allocatable: f64,
}

impl<'a> Fill<'a> {
    /// CPU and memory come first, then the devices.
    pub fn all(requested: &Amounts<'a>, allocatable: &Amounts<'a>) -> Vec<Self> {
        let of = |(&resource, amount): (&&'a str, &crate::matching::Quantity)| Self {
            resource,
            requested: requested.get(resource).copied().unwrap_or_default().to_f64(),
            allocatable: amount.to_f64(),
        };
        let mut all: Vec<_> = allocatable.iter().map(of).collect();
        all.sort_by_key(|fill| fill.resource.contains('/'));
        all
    }

    pub fn of(usage: &Usage<'a>) -> Vec<Self> {
        Self::all(&usage.requested(), &usage.allocatable())
    }

    pub fn share(&self) -> f64 {
        if self.allocatable > 0.0 {
            self.requested / self.allocatable
        } else {
            0.0
        }
    }

    /// Such as `1.5/4 (38%)`.
    pub fn figures(&self) -> String {
        let (unit, suffix) = if self.resource == "memory" {
            (f64::from(1 << 30), "Gi")
        } else {
            (1.0, "")
        };
        let [requested, allocatable] =
            [self.requested, self.allocatable].map(|amount| (amount / unit * 10.0).round() / 10.0);
        if self.allocatable > 0.0 {
            format!("{requested}/{allocatable}{suffix} ({:.0}%)", self.share() * 100.0)
        } else if self.requested > 0.0 {
            format!("{requested}{suffix}/?")
        } else {
            "-".to_owned()
        }
    }
}

/// The namespaces that have pods there, those with the most first.
pub fn users<'a>(usage: &Usage<'a>) -> Vec<(&'a str, usize)> {
    let mut users: Vec<_> = usage.namespaces().into_iter().filter(|(_, pods)| *pods > 0).collect();
    users.sort_by_key(|(_, pods)| Reverse(*pods));
    users
}
