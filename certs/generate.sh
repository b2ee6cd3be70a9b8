#!/usr/bin/env bash
# Makes a development CA and a serving certificate. Run it again for a new certificate from the same CA.
set -euo pipefail

usage() {
    cat <<END
usage: $0 [-o FOLDER] [NAME...]

  -o FOLDER  where to write ca.crt, ca.key, tls.crt and tls.key (default: out, beside this script)
  NAME       a DNS name or IP address for the certificate
             (default: localhost 127.0.0.1 ::1 usher.usher-system.svc)
END
}

out=$(dirname "$0")/out
while getopts o:h option; do
    case $option in
    o) out=$OPTARG ;;
    h) usage; exit ;;
    *) usage >&2; exit 2 ;;
    esac
done
shift $((OPTIND - 1))
(($#)) || set -- localhost 127.0.0.1 ::1 usher.usher-system.svc

names=
for name; do
    if [[ $name =~ ^[0-9.]+$ || $name == *:* ]]; then
        names+=${names:+,}IP:$name
    elif [[ $name =~ ^[A-Za-z0-9*][A-Za-z0-9.-]*$ ]]; then
        names+=${names:+,}DNS:$name
    else
        echo "error: not a DNS name or IP address: $name" >&2
        exit 2
    fi
done

mkdir -p "$out"
cd "$out"
# Made aside, so that a failure leaves the files in use as they were.
staging=$(mktemp -d staging.XXXXXX)
trap 'rm -rf "$staging"' EXIT

# issue NAME SUBJECT EXTENSIONS OPTION...: writes NAME.key and NAME.crt.
issue() {
    local name=$1 subject=$2 extensions=$3 log
    shift 3
    (umask 077 && openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$staging/$name.key")
    openssl req -new -key "$staging/$name.key" -subj "$subject" -out "$staging/request"
    log=$(openssl x509 -req -sha256 -in "$staging/request" -set_serial "0x$(openssl rand -hex 16)" \
        -extfile <(echo "$extensions") -out "$staging/$name.crt" "$@" 2>&1) || {
        echo "$log" >&2
        exit 1
    }
    mv "$staging/$name.key" "$staging/$name.crt" .
}

if [[ ! -e ca.crt ]]; then
    issue ca "/CN=Usher development CA" "basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign" -days 3650 -signkey "$staging/ca.key"
fi
issue tls /CN=usher "basicConstraints = CA:FALSE
extendedKeyUsage = serverAuth
subjectAltName = $names" -days 90 -CA ca.crt -CAkey ca.key

echo "Wrote $out/tls.crt and tls.key for $*, signed by $out/ca.crt"
