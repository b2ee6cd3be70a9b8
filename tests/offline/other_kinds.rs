//! `check` and the webhook on other projects' kinds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    commands::with_objects,
    review::{Review, cluster_with},
    support::{items, process::Output, text, yaml},
};

pub const RELEASE: &str = "helm.toolkit.fluxcd.io/HelmRelease";
const GPU: &str = "resources: {limits: {nvidia.com/gpu: 1}}";

pub fn object(kind: &str, namespace: &str, spec: &str) -> Value {
    let (group, kind) = kind.split_once('/').unwrap();
    json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "x", "namespace": namespace}, "spec": yaml(spec)})
}

/// Each result as `namespace path`, with the code and field of each violation; then each gap.
pub fn summary(output: &Output) -> Vec<String> {
    let data = output.json();
    let result = |one: &Value| {
        let faults = items(&one["violations"])
            .iter()
            .map(|fault| format!(" {} {}", text(&fault["code"]), text(&fault["field"])));
        [format!("{} {}", text(&one["namespace"]), text(&one["path"]))]
            .into_iter()
            .chain(faults)
            .collect()
    };
    let gaps = items(&data["warnings"])
        .iter()
        .map(|gap| text(&gap["code"]).to_owned())
        .filter(|code| code != "no-workload");
    items(&data["results"]).iter().map(result).chain(gaps).collect()
}

/// The webhook must warn of just the denials that `check` finds.
pub fn checked(object: &Value) -> Vec<String> {
    let output = with_objects("check -o json -", &[], &object.to_string());
    let denials: usize = items(&output.json()["results"])
        .iter()
        .map(|one| items(&one["violations"]).len())
        .sum();
    let warnings = Review::create(object).validate(&cluster_with(&[])).warnings();
    let foreseen = warnings.matches("will deny").count();
    assert!(
        foreseen == denials || (foreseen < denials && warnings.contains("only some")),
        "{object}: {warnings}"
    );
    summary(&output)
}

#[test]
fn the_gpu_request_of_every_covered_kind_is_seen() {
    let mut seen = BTreeSet::new();
    for mut object in items(&yaml(include_str!("../cases/custom-gpu-requests.yaml"))).to_vec() {
        object["metadata"] = json!({"name": "x", "namespace": "team-b"});
        let found = checked(&object);
        assert!(
            found.len() == 1 && found[0].contains(" no-pool-for-resource "),
            "{object}: {found:?}"
        );
        object["metadata"]["namespace"] = json!("team-a");
        let granted = with_objects("check -o json -", &[], &object.to_string())
            .succeeded()
            .json();
        assert_eq!(granted["results"][0]["pools"], json!(["a100"]), "{object}");
        let group = text(&object["apiVersion"]).split('/').next().unwrap();
        seen.insert(format!("{group} {}s", text(&object["kind"]).to_lowercase()));
    }
    let (_, table) = include_str!("../../docs/install.md")
        .split_once("| API group | Resources |")
        .unwrap();
    let rows: Vec<_> = table.lines().skip(2).take_while(|line| line.starts_with('|')).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let names: Vec<_> = row.split('`').skip(1).step_by(2).collect();
        for resource in &names[1..] {
            assert!(seen.contains(&format!("{} {resource}", names[0])), "{row}");
        }
    }
}

#[test]
fn a_selector_an_affinity_or_a_class_is_checked_alone() {
    let terms = "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: dedicated, operator: In, values: [team-a]}]}]}}";
    for spec in [
        "{nodeSelector: {dedicated: team-a}}".to_owned(),
        format!("{{affinity: {{nodeAffinity: {terms}}}}}"),
        format!("{{nodeAffinity: {terms}}}"),
    ] {
        let found = checked(&object("example.com/Thing", "team-b", &spec));
        assert!(
            found.len() == 1 && found[0].starts_with("team-b spec conflicting-affinity"),
            "{found:?}"
        );
    }
    let class = checked(&object("example.com/Thing", "team-b", "{priorityClassName: urgent}"));
    assert_eq!(class, ["team-b spec priority-not-allowed spec.priorityClassName"]);
    for nothing in [
        "{nodeSelector: {}, tolerations: [], affinity: {}, priorityClassName: ''}",
        "{nodeSelector: {matchLabels: {a: b}}}",
        "{resources: {requests: {storage: 1Gi}}}",
    ] {
        assert_eq!(checked(&object("example.com/Thing", "team-b", nothing)), [""; 0]);
    }
    let with_variable = object("example.com/Thing", "team-b", "{nodeSelector: {dedicated: '${TEAM}'}}");
    assert_eq!(checked(&with_variable), ["not-checked"]);
}

#[test]
fn a_pod_is_put_together_as_its_controller_does() {
    let (foreign, own) = (
        "tolerations: [{key: dedicated, value: team-b}]",
        "tolerations: [{key: dedicated, value: team-a}]",
    );
    let flow = format!(
        "{{{foreign}, templates: [{{name: a, container: {{image: app}}}}, {{name: b, {own}, script: {{image: app}}}}]}}"
    );
    assert_eq!(
        checked(&object("argoproj.io/Workflow", "team-a", &flow)),
        [
            "team-a spec.templates[0] pool-not-granted spec.tolerations[0]",
            "team-a spec.templates[1]"
        ]
    );

    let for_gpu = "tolerations: [{key: nvidia.com/gpu, operator: Exists}]";
    let step = |more: &str| {
        checked(&object(
            "argoproj.io/Workflow",
            "team-a",
            &format!("{{templates: [{{name: a, {for_gpu}, container: {{image: app}}, {more}}}]}}"),
        ))
    };
    assert!(step("")[0].contains("pool-not-granted"));
    assert_eq!(step("podSpecPatch: '{{inputs.parameters.patch}}'"), ["not-checked"]);

    let spark = format!("{{driver: {{{foreign}, template: {{spec: {{containers: [{{name: a}}], {own}}}}}}}}}");
    assert_eq!(
        checked(&object("sparkoperator.k8s.io/SparkApplication", "team-a", &spark)),
        ["team-a spec.driver.template.spec pool-not-granted spec.driver.tolerations[0]"]
    );
    let model = format!("{{predictor: {{nodeSelector: {{dedicated: team-b}}, model: {{{GPU}}}}}}}");
    assert_eq!(
        checked(&object("serving.kserve.io/InferenceService", "team-a", &model)).len(),
        1
    );
}

#[test]
fn a_chart_is_checked_where_it_is_installed() {
    let values = "{tolerations: [{key: dedicated, value: team-a}]}";
    for (target, fault) in [("team-a", false), ("team-b", true)] {
        let to = format!("destination: {{namespace: {target}}}");
        for (kind, spec, path) in [
            (
                "argoproj.io/Application",
                format!("{{{to}, source: {{helm: {{valuesObject: {values}}}}}}}"),
                "spec.source.helm.valuesObject",
            ),
            (
                "argoproj.io/Application",
                format!("{{{to}, sources: [{{helm: {{values: '{values}'}}}}]}}"),
                "spec.sources[0].helm.values",
            ),
            (
                RELEASE,
                format!("{{targetNamespace: {target}, values: {values}}}"),
                "spec.values",
            ),
        ] {
            let fault = if fault {
                format!(" pool-not-granted {path}.tolerations[0]")
            } else {
                String::new()
            };
            assert_eq!(
                checked(&object(kind, "unmanaged", &spec)),
                [format!("{target} {path}{fault}")]
            );
        }
    }
    let templated = format!(
        "{{template: {{spec: {{destination: {{namespace: '{{{{team}}}}'}}, source: {{helm: {{valuesObject: {values}}}}}}}}}}}"
    );
    assert_eq!(
        checked(&object("argoproj.io/ApplicationSet", "team-b", &templated)),
        ["not-checked"]
    );
    let off = "{values: {worker: {enabled: false, tolerations: [{operator: Exists}]}}}";
    assert_eq!(checked(&object(RELEASE, "team-b", off)), [""; 0]);
}

#[test]
fn what_becomes_a_daemon_set_is_checked_as_one_and_a_clusters_toleration_is_not_checked() {
    let everywhere = "tolerations: [{operator: Exists}]";
    let in_agents = |kind, spec: &str| checked(&object(kind, "agents", &spec.replace('T', everywhere)));
    let collector = "opentelemetry.io/OpenTelemetryCollector";
    assert_eq!(in_agents(collector, "{mode: daemonset, T}"), ["agents spec"]);
    assert!(in_agents(collector, "{mode: deployment, T}")[0].contains("pool-not-granted"));
    for (spec, path) in [
        ("{daemonSetMode: true, T}", "spec"),
        ("{envoyDaemonSet: {T}}", "spec.envoyDaemonSet"),
    ] {
        assert_eq!(in_agents("example.com/Agent", spec), [format!("agents {path}")]);
    }
    assert!(in_agents("example.com/Agent", "{daemonSetMode: false, T}")[0].contains("pool-not-granted"));
    assert_eq!(
        in_agents(RELEASE, "{values: {prometheus-node-exporter: {T}}}"),
        ["agents spec.values.prometheus-node-exporter"]
    );
    assert_eq!(in_agents("fluentbit.fluent.io/FluentBit", "{T}"), ["agents spec"]);
    assert_eq!(
        in_agents("beat.k8s.elastic.co/Beat", "{daemonSet: {pod: {T}}}"),
        ["agents spec.daemonSet.pod"]
    );
    assert_eq!(in_agents(RELEASE, "{values: {T}}"), ["not-checked"]);
    assert!(in_agents(RELEASE, "{values: {replicas: 2, T}}")[0].contains("pool-not-granted"));
    for values in ["{replicas: 1, T}", "{replicas: 2, deployment: {daemonset: true}, T}"] {
        assert_eq!(
            in_agents(RELEASE, &format!("{{values: {values}}}")),
            ["not-checked"],
            "{values}"
        );
    }
    for kind in [
        "cluster.open-cluster-management.io/Placement",
        "placement.kubernetes-fleet.io/ResourcePlacement",
    ] {
        assert_eq!(in_agents(kind, "{T}"), [""; 0]);
    }
}

#[test]
fn joined_files_may_keep_their_byte_order_marks() {
    let one = "\u{feff}apiVersion: v1\r\nkind: Pod\r\nmetadata: {name: p, namespace: team-a}\r\nspec: {containers: [{name: a}]}\r\n";
    assert_eq!(
        summary(&with_objects("check -o json -", &[], &[one, one].join("---\r\n"))),
        ["team-a spec"; 2]
    );
}

#[test]
fn values_that_another_field_may_override_get_no_verdict() {
    let foreign = "{tolerations: [{key: dedicated, value: team-a}]}";
    let of_helm = |helm: &str| {
        let spec = format!(
            "{{destination: {{namespace: team-b}}, source: {{helm: {{{}}}}}}}",
            helm.replace('F', foreign)
        );
        summary(&with_objects(
            "check -o json -",
            &[],
            &object("argoproj.io/Application", "agents", &spec).to_string(),
        ))
    };
    assert_eq!(
        of_helm("values: 'F', valuesObject: {nodeSelector: {a: b}}"),
        ["team-b spec.source.helm.valuesObject"]
    );
    for helm in [
        "values: 'F', valuesObject: null",
        "valuesObject: F, namespace: team-b",
        "valuesObject: {ingress: {}, db: F}, parameters: [{name: image}, {name: ingress.enabled}]",
        "valuesObject: F, parameters: [{name: podLabels.tier}]",
        "valuesObject: {db: {enabled: true, install: false, inner: F}}",
    ] {
        assert!(of_helm(helm)[0].contains("pool-not-granted"), "{helm}");
    }
    for helm in [
        "valuesObject: F, parameters: [{name: 'tolerations[0].value'}]",
        "valuesObject: F, namespace: team-a",
        "valuesObject: {db: F}, parameters: [{name: db.enabled}]",
        "valuesObject: {db: {install: false, inner: F}}, parameters: [{name: db.install}]",
        "valuesObject: F, parameters: [{name: enabled}]",
        "valuesObject: {architecture: standalone, replica: F}, parameters: [{name: architecture}]",
    ] {
        assert_eq!(of_helm(helm), ["not-checked"], "{helm}");
    }
    for (switch, part, is_off) in [
        ("architecture: standalone", "replica", true),
        ("architecture: replication", "replica", false),
        ("architecture: standalone", "primary", false),
        ("redis-ha: {enabled: true}", "redis", true),
        ("redis-ha: {enabled: false}", "redis", false),
        ("deploymentMode: SingleBinary", "write", true),
        ("deploymentMode: SingleBinary", "singleBinary", false),
        ("executor: KubernetesExecutor", "workers", false),
        ("nodeExporter: {enabled: false}", "prometheus-node-exporter", true),
        ("server: {workers: 0}", "worker", true),
        ("server: {workers: 2}", "worker", false),
        ("server: {workers: 0, keda: {enabled: true}}", "worker", false),
        ("global: {externalVaultAddr: vault.example.com}", "server", true),
        ("global: {externalVaultAddr: ''}", "server", false),
    ] {
        assert_eq!(
            of_helm(&format!("valuesObject: {{{switch}, {part}: F}}")).is_empty(),
            is_off,
            "{switch} {part}"
        );
    }
    for (kind, spec) in [
        (
            "helm.cattle.io/HelmChart",
            "{targetNamespace: team-b, values: V, set: {db.enabled: 'true'}}",
        ),
        (
            "argoproj.io/ApplicationSet",
            "{templatePatch: 'spec: {source: {helm: {valuesObject: {db: {enabled: true}}}}}', template: {spec: {destination: {namespace: team-b}, source: {helm: {valuesObject: V}}}}}",
        ),
    ] {
        let spec = spec.replace('V', &format!("{{db: {{enabled: false, pod: {foreign}}}}}"));
        assert_eq!(checked(&object(kind, "agents", &spec)), ["not-checked"], "{kind}");
    }
    let rendered =
        format!("{{values: {foreign}, postRenderers: [{{kustomize: {{patches: [{{patch: 'tolerations: []'}}]}}}}]}}");
    assert_eq!(checked(&object(RELEASE, "team-b", &rendered)), ["not-checked"]);
}

#[test]
fn a_part_that_may_run_in_another_namespace_or_inherit_placement_is_a_gap() {
    let of = |kind, spec: &str| {
        checked(&object(
            kind,
            "team-b",
            &spec.replace("OWN", "tolerations: [{key: dedicated, value: team-b}]"),
        ))
    };
    let gateways = "install.istio.io/IstioOperator";
    for (kind, spec) in [
        (gateways, "{gateways: [{namespace: team-a, k8s: {OWN}}]}"),
        (
            RELEASE,
            "{values: {applications: {a: {destination: {namespace: team-a}, values: {OWN}}}}}",
        ),
        (RELEASE, "{values: {namespaceOverride: team-a, grafana: {OWN}}}"),
        (RELEASE, "{values: {workflowDefaults: {spec: {OWN}}}}"),
        (
            "argoproj.io/ApplicationSet",
            "{generators: [{list: {template: {spec: {destination: {namespace: team-a}}}}}],
            template: {spec: {destination: {namespace: team-b}, source: {helm: {valuesObject: {OWN}}}}}}",
        ),
    ] {
        assert_eq!(of(kind, spec), ["not-checked"], "{spec}");
    }
    assert_eq!(of(gateways, "{namespace: team-b, OWN}"), ["team-b spec"]);
    assert_eq!(
        of(
            RELEASE,
            "{values: {monitor: {namespace: team-a}, db: {install: false, OWN}, OWN}}"
        ),
        ["team-b spec.values"]
    );
    let inheriting = |kind, namespace, spec: &str| {
        checked(&object(
            kind,
            namespace,
            &spec.replace("GPU", GPU).replace("OWN", "nodeSelector: {a: b}"),
        ))
    };
    for (kind, spec, last) in [
        (RELEASE, "{values: {global: {OWN}, worker: {GPU}}}", "not-checked"),
        (
            RELEASE,
            "{values: {global: {OWN}, worker: {GPU, tolerations: [{key: a}]}}}",
            "not-checked",
        ),
        (
            RELEASE,
            "{values: {global: {OWN}, worker: {GPU, OWN}}}",
            "team-a spec.values.worker",
        ),
        (
            RELEASE,
            "{values: {redis: {OWN}, worker: {GPU}}}",
            "team-a spec.values.worker",
        ),
        (
            "tekton.dev/TaskRun",
            "{podTemplate: {OWN}, steps: [{GPU}]}",
            "not-checked",
        ),
    ] {
        assert_eq!(inheriting(kind, "team-a", spec)[1..], [last], "{spec}");
        assert!(
            inheriting(kind, "team-b", spec)[1].contains("no-pool-for-resource"),
            "{spec}"
        );
    }
    let nameless = object(
        "argoproj.io/Application",
        "",
        "{destination: {namespace: team-b}, source: {helm: {valuesObject: {namespace: x, nodeSelector: {a: b}}}}}",
    );
    assert_eq!(
        summary(&with_objects("check -n team-a -o json -", &[], &nameless.to_string())),
        ["not-checked"]
    );
}

#[test]
fn placement_in_a_text_among_a_charts_values_is_a_gap() {
    for values in [
        "{extraDeploy: ['spec: {tolerations: [{key: a}]}']}",
        "{extraDeploy: ['limits: {nvidia.com/gpu: 1}']}",
        r#"{template: '{"tolerations": []}'}"#,
        r#"{runners: {config: 'priority_class_name = "urgent"'}}"#,
    ] {
        let release = object(RELEASE, "team-b", &format!("{{values: {values}}}"));
        assert_eq!(checked(&release), ["not-checked"], "{values}");
    }
}

#[test]
fn any_kinds_placement_in_a_form_of_its_own_is_a_gap() {
    let term = "{matchExpressions: [{key: dedicated, operator: In, values: [team-a]}]}";
    let of_thing = |spec: &str| checked(&object("example.com/Thing", "team-b", &spec.replace("TERM", term)));
    for spec in [
        "{subsets: [{nodeSelectorTerm: TERM}]}",
        "{nodeSelectorTerms: [TERM]}",
        "{affinity: {nodeAffinity: TERM}}",
        "{node_selector: 'dedicated: team-a'}",
        "{runner: {nodeselector: {dedicated: team-a}}}",
        "{nodeSelector: {worker: {dedicated: team-a}}}",
        "{nodeSelector: [dedicated=team-a]}",
        "{tolerations: [dedicated]}",
        "{priorityClassNames: {mon: urgent}}",
        "{postgres_priority_class: urgent}",
        "{runtimeClass: gvisor}",
        "{gpuCount: 2}",
        "{scheduling: {podPriority: {enabled: true}}}",
        "{node: {tolerateAllTaints: true}}",
        "{patch: [{op: add, path: /spec/tolerations, value: [{operator: Exists}]}]}",
    ] {
        assert_eq!(of_thing(spec), ["not-checked"], "{spec}");
    }
    for spec in [
        "{affinity: {nodeAffinity: {type: hard, matchExpressions: []}}}",
        "{quota: {hard: {requests.nvidia.com/gpu: '4'}}}",
        "{nodeSelectors: [{matchLabels: {a: b}}]}",
        "{spread: [{nodeAffinityPolicy: Honor}]}",
        "{flags: {num-gpus: '1'}, storage_class: fast}",
        "{tolerateAllTaints: false, toleratedFailures: 2}",
        "{podPriority: {enabled: false}, priority: 3}",
    ] {
        assert_eq!(of_thing(spec), [""; 0], "{spec}");
    }
    let nested = of_thing(
        "{affinity: {advanced: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [TERM]}}}}}",
    );
    assert!(
        nested.len() == 1 && nested[0].contains("conflicting-affinity"),
        "{nested:?}"
    );
    assert_eq!(
        checked(&object("crd.projectcalico.org/IPPool", "", "{nodeSelector: all()}")),
        [""; 0]
    );
}

#[test]
fn placement_that_cannot_be_read_is_never_passed_in_silence() {
    for spec in [
        "{valuesFrom: [{kind: ConfigMap, name: a}]}",
        "{values: {server: {tolerations: '- operator: Exists'}}}",
        "{values: {user: {extraTolerations: [{operator: Exists}]}}}",
        "{values: {gpu: {enabled: true}}}",
        "{values: {model: {requestGPU: 1}}}",
        "{values: {user: {extra_resource_limits: {nvidia.com/gpu: '1'}}}}",
        "{values: {runners: {config: '[runners.kubernetes.node_tolerations]'}}}",
        "{values: {nodeAffinityPreset: {type: hard, key: dedicated}}}",
        "{values: {tolerations: [{key: dedicated, value: '${TEAM}'}]}}",
    ] {
        assert_eq!(checked(&object(RELEASE, "team-b", spec)), ["not-checked"], "{spec}");
    }
    let unread = object(RELEASE, "team-b", "{values: {gpu: {enabled: true}}}");
    let remarks = with_objects("check -", &[], &unread.to_string()).stderr;
    assert!(
        remarks.contains("not-checked") && !remarks.contains("no pod spec"),
        "{remarks}"
    );
    let plain = "{values: {requestGPU: 0, loggingPush: true, gpuShare: 0.9, extraEnv: {USE_GPU: 1}, nodeSelector: {gpu: none}, podLabels: {gpu: none}, resources: {limits: {example.com/gpu: 1}}}}";
    assert_eq!(checked(&object(RELEASE, "team-b", plain)), ["team-b spec.values"]);
    let spark = "{sparkConf: {spark.kubernetes.node.selector.pool: a}}";
    assert_eq!(
        checked(&object("sparkoperator.k8s.io/SparkApplication", "team-b", spark)),
        ["not-checked"]
    );
    let mixed = "{head: {containers: [{name: a}], tolerations: ['${MORE}', {operator: Exists}]}}";
    let mixed = checked(&object("ray.io/RayCluster", "team-b", mixed));
    assert!(
        mixed[0].contains("broad-toleration") && mixed[1] == "not-checked",
        "{mixed:?}"
    );
    let odd = checked(&object(
        RELEASE,
        "team-b",
        "{values: {nodeSelector: {dedicated: team-a, os: null, ssd: true}}}",
    ));
    assert!(odd[0].contains("conflicting-affinity"), "{odd:?}");
}

#[test]
fn the_webhook_tells_a_tenant_nothing_of_another_namespace() {
    let inner = "{apiVersion: v1, metadata: {namespace: team-a}, spec: {tolerations: [{operator: Exists}]}}";
    let probe = object("ray.io/RayCluster", "team-b", &format!("{{extra: {inner}}}"));
    assert_eq!(Review::create(&probe).validate(&cluster_with(&[])).warnings(), "");
}

#[test]
fn the_webhook_says_so_where_its_verdict_would_be_a_guess() {
    let driver = "{driver: {tolerations: [{key: nvidia.com/gpu, operator: Exists}]}}";
    let spark = object("sparkoperator.k8s.io/SparkApplication", "team-a", driver);
    assert_eq!(checked(&spark), ["not-checked"]);
    let warnings = Review::create(&spark).validate(&cluster_with(&[])).warnings();
    assert!(warnings.contains("only some"), "{warnings}");
}

#[test]
fn a_remark_says_that_a_charts_own_defaults_are_not_seen() {
    for (kind, spec, is_chart) in [
        (RELEASE, "{chart: {spec: {chart: agent}}}", true),
        ("argoproj.io/Application", "{sources: [{chart: agent}]}", true),
        ("argoproj.io/Application", "{source: {path: apps}}", false),
    ] {
        let remarks = with_objects("check -", &[], &object(kind, "team-b", spec).to_string()).stderr;
        assert_eq!(remarks.contains("charts' own defaults"), is_chart, "{remarks}");
    }
}

#[test]
fn a_model_that_names_its_operators_profile_is_a_gap() {
    let model = object("kubeai.org/Model", "team-b", "{resourceProfile: 'large:1'}");
    assert_eq!(checked(&model), ["not-checked"]);
}
