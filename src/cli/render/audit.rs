//! What `audit` shows.

use std::fmt::Write;

use serde_json::{Value, json};

use super::output::{Format, WARNING, table};
use crate::{analysis::audit::Finding, objects::ObjectRef, operations::audit::Audit, text::counted};

pub fn text(format: Format, Audit { findings, pods, nodes }: &Audit) -> anyhow::Result<String> {
    let rows = findings.iter().map(|Finding { subject, problem, pods }| {
        let ObjectRef { namespace, kind, name } = subject;
        let (code, message) = (problem.code(), problem.to_string());
        json!({"code": code, "namespace": namespace, "kind": kind, "name": name, "message": message, "pods": pods})
    });
    format.render(&json!({"findings": rows.collect::<Value>()}), |out| {
        if !findings.is_empty() {
            *out += &table(["CODE", "OBJECT", "PODS", "MESSAGE"], findings.iter().map(row));
        }
        let (pods, nodes) = (counted(*pods, "pod"), counted(*nodes, "node"));
        writeln!(out, "{} in {pods} and {nodes}", counted(findings.len(), "finding"))
    })
}

fn row(Finding { subject, problem, pods }: &Finding) -> (anstyle::Style, [String; 4]) {
    let pods = match pods.len() {
        0 => "-".to_owned(),
        count => count.to_string(),
    };
    let code = problem.code().to_owned();
    (WARNING, [code, subject.to_string(), pods, problem.to_string()])
}
