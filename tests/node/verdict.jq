# What the API server's answer to a pod creation in team-a amounts to, as one line.

def tolerates_pool:
  any(.spec.tolerations[]?; .key == "dedicated" and .value == "team-a" and .effect == "NoSchedule");

# Terms are alternatives, so each one must ask for the pool.
def requires_pool:
  [.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[]?]
  | length > 0
    and all(any(.matchExpressions[]?; . == {key: "dedicated", operator: "In", values: ["team-a"]}));

if .kind != "Pod" then "failed \(.message | tojson)"
elif tolerates_pool and requires_pool then "placed"
else "unplaced \(.spec | tojson)"
end
