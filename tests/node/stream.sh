# shellcheck shell=bash disable=SC2154
# A steady stream of pod creations in team-a. They are server-side dry runs, which pass through
# admission like any other and leave the node free.

batch_size=10
# Several at once, so that the API server holds more than one connection to Usher.
streams=3
max_batches=600

# pod NAME [JQ]: a manifest, changed by the filter.
pod() {
    jq --null-input --arg name "$1" '{
        apiVersion: "v1",
        kind: "Pod",
        metadata: {name: $name},
        spec: {containers: [{name: "main", image: "localhost/pause:test", imagePullPolicy: "Never"}]}
    } | '"${2:-.}"
}

# Prints a verdict for each of $batch_size creations, answered or not.
send_batch() {
    {
        curl --silent --max-time 30 --rate 10/s --cacert ca.crt --cert admin.crt --key admin.key \
            --json "$(pod stream)" \
            "$api_server/api/v1/namespaces/team-a/pods?dryRun=All&fieldManager=stream-[1-$batch_size]" |
            jq --raw-output --from-file "$here/verdict.jq" || true
    } | awk -v sent="$batch_size" '{ print } END { for (n = NR; n < sent; n++) print "failed unanswered" }'
}

batch_is_placed() { ! send_batch | grep --invert-match '^placed$'; }

stream() {
    local batch
    for ((batch = 0; batch < max_batches; batch++)); do
        # Tested before the batch, so that a whole one follows the end of the change.
        if [[ -e stop-streams ]]; then
            send_batch
            return
        fi
        send_batch
    done
    echo "failed the stream ran out before the change was over"
}

# under_load NAME COMMAND...: fails unless every pod created during the command is placed.
under_load() {
    local name=$1 verdicts=$logs/stream-${1// /-}.log started=$SECONDS pids=() n
    shift
    rm -f stop-streams
    for ((n = 0; n < streams; n++)); do
        stream >>"$verdicts" &
        pids+=($!)
    done
    wait_for 60 "the stream to start" test -s "$verdicts"
    "$@" >>"$logs/checks.log"
    touch stop-streams
    wait "${pids[@]}"

    figure "$name" "$(awk -v seconds=$((SECONDS - started)) '{ count[$1]++ } END {
        printf "%d created, %d failed, %d unplaced, in %d s",
            count["placed"] + count["unplaced"], count["failed"], count["unplaced"], seconds
    }' "$verdicts")"
    if grep --invert-match --max-count 3 '^placed$' "$verdicts" >&2; then
        die "not every pod was placed during the $name"
    fi
}
