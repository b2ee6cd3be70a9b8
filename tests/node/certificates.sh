# shellcheck shell=bash disable=SC2154
# Watches Usher's certificates rotate, by what the replicas present in a handshake.

current_ca() {
    in_usher get secret usher-ca --output 'jsonpath={.data.ca\.crt}' | base64 --decode
}

fingerprint() { openssl x509 -noout -fingerprint -sha256 -in "$1" | cut -d= -f2 | cut -c1-23; }

# served_serials [OPTION...]: each replica's serial number; fails unless both handshakes succeed.
# shellcheck disable=SC2120 # wait_for passes the options
served_serials() {
    local address addresses
    read -ra addresses <<<"$(in_usher get pods --output 'jsonpath={.items[*].status.podIP}')"
    ((${#addresses[@]} == 2)) || return
    for address in "${addresses[@]}"; do
        timeout 10 openssl s_client -connect "$address:10250" "$@" </dev/null 2>/dev/null |
            openssl x509 -noout -serial | cut -d= -f2 || return
    done
}

await_leaf_rotation() {
    served_serials >old-serials
    wait_for 60 "new serving certificates" serials_are_new
}

serials_are_new() {
    served_serials >new-serials && ! grep --fixed-strings --line-regexp --file old-serials new-serials
}

# Lasts until the old CA has expired, so that the stream covers the whole overlap.
await_ca_rotation() {
    current_ca >old-ca.crt
    wait_for 120 "a new CA" ca_is_new
    wait_for 60 "the new CA to sign" served_serials -CAfile new-ca.crt -no-CApath -no-CAstore \
        -verify_return_error -verify_hostname usher.usher-system.svc
    wait_for 60 "the old CA to expire" has_expired old-ca.crt
}

ca_is_new() {
    current_ca >new-ca.crt &&
        [[ -s new-ca.crt && $(public_key new-ca.crt) != "$(public_key old-ca.crt)" ]]
}

public_key() { openssl x509 -noout -pubkey -in "$1"; }

has_expired() { ! openssl x509 -noout -checkend 0 -in "$1"; }
