//! `usher test`.

use std::fs;

use tempfile::TempDir;

use crate::{
    access::{PAYMENTS, PCI, TEAMS, state},
    support::{
        each, items, node, pod,
        process::{Output, file_with, usher},
        text,
    },
};

const CHECKS: &str = "
    - {pool: pci, onlyFrom: [payments, 'pci-*']}
    - {namespace: payments, onlyOn: [pci]}
    - {manifest: job.yaml, pools: [pci]}
    - {manifest: intruder.yaml, denied: pool-not-granted}";

fn test(checks: &str, flags: &str, changes: &[&str]) -> Output {
    let folder = TempDir::new().unwrap();
    for (name, content) in [
        (
            "test.yaml",
            format!(
                "apiVersion: kube-usher.io/v1alpha1\nkind: PlacementTest\nmetadata: {{name: t}}\nspec:\n  checks: {checks}\n"
            ),
        ),
        ("job.yaml", pod("payments", "job", "{}").to_string()),
        (
            "intruder.yaml",
            pod("shop", "intruder", "tolerations: [{key: dedicated, value: pci}]").to_string(),
        ),
        (
            "state.yaml",
            state(&[&[PCI, PAYMENTS, &node("one", "pool: pci", &["dedicated=pci"])], changes].concat()),
        ),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    // The other commands skip the test.
    usher(&format!("test {0} --from {0} {flags}", folder.path().display()), "")
}

#[test]
fn only_on_sees_the_open_pools_and_drifted_nodes_that_no_check_names() {
    let only_on = "[{namespace: payments, onlyOn: [pci]}]";
    let preferred = PAYMENTS.replace("pools:", "attraction: Preferred, pools:");
    let rest = "{nodeSelector: {matchExpressions: [{key: pool, operator: NotIn, values: [pci]}]}";
    let open = format!("Pool general {rest}}}");
    let guarded = format!("Pool general {rest}, taints: [{{key: general, effect: NoSchedule}}]}}");
    let untainted = node("two", "pool: general", &[]);
    for pool in [&open, &guarded] {
        test(only_on, "", &[pool, &untainted]).succeeded();
        let output = test(only_on, "", &[pool, &untainted, &preferred]);
        assert!(
            output.code == 1 && output.stdout.contains("pool general"),
            "{}",
            output.stdout
        );
    }
}

#[test]
fn a_partition_with_no_node_gets_a_note() {
    let blue = node("two", "team: blue", &["team=blue"]);
    for (name, is_noted) in [("blue", false), ("bleu", true)] {
        let output = test(
            &format!("[{{pool: teams/{name}, onlyFrom: [shop]}}]"),
            "",
            &[TEAMS, &blue],
        )
        .succeeded();
        assert_eq!(output.stdout.contains("no node is in partition"), is_noted, "{name}");
    }
}

#[test]
fn each_bad_change_fails_its_check_and_shows_in_the_diff() {
    test(CHECKS, "", &[]).succeeded();
    let old = file_with(state(&[PCI, PAYMENTS]));
    for (change, failing, words) in [
        (
            &*PAYMENTS.replace("pools:", "attraction: Preferred, pools:"),
            &[1][..],
            "attraction is Preferred",
        ),
        (
            &PAYMENTS.replace("[payments,", "[shop, payments,"),
            &[0, 3],
            "namespace shop can reach pool pci via default, by policy payments",
        ),
        (&PAYMENTS.replace("pci-*", "pci*"), &[0], "namespaces named pci*"),
        (
            "Policy agents {match: {namespaces: [logs], daemonSets: Only}, exempt: true}",
            &[0],
            "exemption, by policy agents",
        ),
        (&PCI.replace("dedicated", "dedicatd"), &[0, 3], "lack the pool's taints"),
        (&PCI.replace("{taints", "{mode: Warn, taints"), &[0, 3], "Warn mode"),
    ] {
        let output = test(CHECKS, "-o json", &[change]);
        let checks = output.json()["checks"].take();
        let failed: Vec<_> = (0..4).filter(|&position| checks[position]["passed"] == false).collect();
        assert_eq!((output.code, &*failed), (1, failing), "{change}\n{checks}");
        let failures = items(&checks[failing[0]]["failures"]);
        assert!(each(failures, "/message").join("\n").contains(words), "{checks}");
        assert!(text(&failures[0]["witness"]["manifests"][0]["metadata"]["name"]) == "witness");
        let diff = usher(
            &format!("access --from - --against {}", old.path().display()),
            state(&[PCI, PAYMENTS, change]),
        );
        assert_eq!(diff.code, 1, "{change}");
    }
}

#[test]
fn only_from_lets_the_installations_exemptions_through_and_notes_a_selector() {
    let check = "[{pool: pci, onlyFrom: [payments, 'pci-*']}]";
    test(check, "--exempt-namespace shop,sys-*", &[]).succeeded();
    assert_eq!(test(check, "--namespace-selector owner", &[]).code, 1);
    let selecting = |selector| {
        format!("Policy s {{match: {{namespaceSelector: {{matchExpressions: [{selector}]}}}}, pools: [{{name: pci}}]}}")
    };
    assert!(
        test(check, "", &[&selecting("{key: pci, operator: Exists}")])
            .succeeded()
            .stdout
            .contains("note: namespaces with pci")
    );
    for selector in [
        "{key: owner, operator: In, values: [shop]}",
        "{key: owner, operator: DoesNotExist}",
        "{key: kubernetes.io/metadata.name, operator: In, values: [new]}",
    ] {
        assert_eq!(test(check, "", &[&selecting(selector)]).code, 1, "{selector}");
    }
    for (listed, code) in [("'p*'", 0), ("payments, 'pci-x*'", 1), ("payments, '*-*'", 0)] {
        assert_eq!(
            test(&format!("[{{pool: pci, onlyFrom: [{listed}]}}]"), "", &[]).code,
            code,
            "{listed}"
        );
    }
}

#[test]
fn junit_has_a_case_for_each_check_and_escapes_its_text() {
    let report = test(CHECKS, "-o junit", &[&PAYMENTS.replace("[payments,", "[shop,")]).stdout;
    assert!(
        report.contains(r#"<testsuite name="t" tests="4" failures="4""#),
        "{report}"
    );
    assert_eq!(report.matches("<testcase ").count(), 4);
    let report = test("[{manifest: intruder.yaml, pools: []}]", "-o junit", &[]).stdout;
    assert!(report.contains("opens pool &quot;pci&quot;"), "{report}");
}

#[test]
fn a_test_that_could_not_fail_is_an_error_with_its_line() {
    for (checks, words) in [
        ("[]", "at least one check"),
        ("[{pool: pci, onlyfrom: [a]}]", "unknown field `onlyfrom`"),
        ("[{pool: pci}]", "write pool with onlyFrom"),
        (
            "[{pool: pci, onlyFrom: [a], namespace: shop, onlyOn: [pci]}]",
            "write pool with onlyFrom",
        ),
        ("[{pool: pcj, onlyFrom: [a]}]", "no pool \"pcj\""),
        ("[{namespace: payments, onlyOn: [pci, pcj]}]", "onlyOn[1]"),
        ("[{namespace: paymemts, onlyOn: [pci]}]", "no namespace"),
        ("[{manifest: job.yaml, pools: [pcj]}]", "no pool"),
        ("[{manifest: job.yaml, denied: not-granted}]", "no violation's code"),
        ("[{manifest: jog.yaml, pools: []}]", "no file"),
        ("[{manifest: state.yaml, pools: []}]", "no such pod"),
        ("[{manifest: job.yaml, name: other, pools: []}]", "no such pod"),
    ] {
        test(checks, "", &[]).could_not_run(&[words, "test.yaml:5"]);
    }
    usher("test examples/gpus/allowed.yaml --from examples/gpus", "").could_not_run(&["no PlacementTest"]);
}
