# Logins, limits, bad requests, HTTPS, and what a standby answers.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/tenants/lib.bash"

member='{"pkey": "0x5", "guids": ["0200000000000001"]}'
configure() {
	printf '%s\n' "$@" >"$scratch/weftd.conf"
	weft reload >"$scratch/last" 2>&1 || fail "$(cat "$scratch/last")"
	url=$(status_json | jq -r .http_url)
}
tokens="http_token_file $scratch/tokens"

serve ft2 2 2 2
echo 'sm_priority 5' >"$scratch/weftd.conf"
start_http
call 403 GET /ufmRest/app/ufm_version
replied '.error | test("http_token_file")'
configure "$tokens"

for wrong in "Basic $(printf 'k8s:%s' "${token}x" | base64)" "Bearer ${token%?}" 'Basic ' "Digest $token"; do
	login=(-H "Authorization: $wrong")
	call 401 GET /ufmRest/resources/pkeys
	call 401 POST /ufmRest/resources/pkeys "$member"
done
login=(-H "Authorization: $token" -H 'Host: ufm.cluster.example')
call 200 POST /ufmRest/resources/pkeys "$member"
login=(-H 'Authorization: Bearer 0123456789abcdef-reader')
call 200 GET /ufmRest/resources/pkeys/0x5
call 403 DELETE /ufmRest/resources/pkeys/0x5
login=(--user "admin:$token" -H 'Origin: https://elsewhere.example')
call 403 DELETE /ufmRest/resources/pkeys/0x5
login=(--user "admin:$token")

# refuses PATTERN BODY
refuses() {
	call 400 POST /ufmRest/resources/pkeys "$2"
	replied ".error | test(\"$1\")"
}
refuses 'not JSON' '{"pkey": "0x5",'
refuses 'JSON object' '[]'
refuses 'pkey must' '{"pkey": "0x8005", "guids": []}'
refuses 'pkey must' '{"pkey": "171", "guids": []}'
refuses 'default partition' '{"pkey": "0x7fff", "guids": []}'
refuses 'guids must' '{"pkey": "0x5"}'
refuses 'not a port GUID' '{"pkey": "0x5", "guids": ["0200000000000002", "17"]}'
refuses 'not a port GUID' '{"pkey": "0x5", "guids": ["0000000000000000"]}'
refuses 'membership must' '{"pkey": "0x5", "guids": ["0200000000000002"], "membership": "both"}'
refuses 'true or false' '{"pkey": "0x5", "guids": [], "index0": "yes"}'
jq -n '{pkey: "0x5", guids: [range(10001) | "0x1\(.)"]}' >"$scratch/many"
refuses '10000 members' "@$scratch/many"
head -c 1100000 /dev/zero >"$scratch/long"
call 413 POST /ufmRest/resources/pkeys "@$scratch/long"
login+=(-H 'Transfer-Encoding: chunked')
call 413 POST /ufmRest/resources/pkeys "@$scratch/long"
login=(--user "admin:$token")
call 400 PUT /ufmRest/resources/pkeys/qos_conf '{"pkey": "0x5", "rate_limit": 7}'
call 200 GET /ufmRest/resources/pkeys/0x5
replied '[.guids[].guid] == ["0200000000000001"]'
same "another call" 404 "$(status ufmRest/resources/systems "${login[@]}")"
same "another method" 405 "$(status ufmRest/app/smconf "${login[@]}" -X DELETE)"

# A standby reads what has been acknowledged, and names the master.
master_url=$url
WEFT_STATE_DIR=$scratch/standby background weft-sim exec --host h2 -- weftd -F "$scratch/weftd.conf" \
	--http-address 0 2>>"$scratch/weftd.log"
eventually prints "copy of the master's state" weft --state-dir "$scratch/standby" status
call 200 POST /ufmRest/resources/pkeys '{"pkey": "0x6", "guids": ["0200000000000002"]}'
replied '.not_replicated == []'
url=$(WEFT_STATE_DIR=$scratch/standby status_json | jq -r .http_url)
call 200 GET /ufmRest/resources/pkeys/0x6
replied '[.guids[].guid] == ["0200000000000002"]'
call 503 POST /ufmRest/resources/pkeys "$member"
replied '.master == "h0" and (.error | test("h0"))'
url=$master_url

configure "$tokens" 'http_rate_limit 2' 'http_require_login TRUE'
same "the map without a login" 401 "$(status metrics)"
same "the map with one" 200 "$(status metrics "${login[@]}")"
prints 429 get 'ufmRest/app/ufm_version?[1-20]' --no-globoff "${login[@]}" --write-out ' %{http_code}\n'
login=(--user x:0123456789abcdef-reader)
call 200 GET /ufmRest/app/ufm_version

# A token alone in its file, as an editor on Windows saves it, ends the others.
printf '\xef\xbb\xbfa-new-token-with-a-#-in-it\r\n' >"$scratch/tokens"
configure "$tokens"
call 401 GET /ufmRest/app/ufm_version
login=(--user 'x:a-new-token-with-a-#-in-it')
call 200 GET /ufmRest/app/ufm_version
printf 'one 0123456789abcdef-secret\ntwo 0123456789abcdef-secret\nstray-secret\n' >"$scratch/bad"
echo "http_token_file $scratch/bad" >"$scratch/weftd.conf"
exits 1 'bad:2: an earlier line has the same token' weft reload
lacks secret cat "$scratch/output" || fail "an error repeats a token"
for mistake in 'name token' '0123456789abcdef-secret k8s'; do
	printf '%s\n' "$mistake" 'k8s 0123456789abcdef-other' >"$scratch/bad"
	exits 1 'bad:1: expected a name, and then a token of at least 16' weft reload
done
echo 'k8s "a-new-token-with-a-#-in-it"' >"$scratch/tokens"
configure "$tokens"
call 200 GET /ufmRest/app/ufm_version

# certificate NAME [ISSUER]
certificate() {
	local issuer=()
	[ $# = 1 ] || issuer=(-CA "$scratch/$2.crt" -CAkey "$scratch/$2.key")
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj "/CN=$1" \
		-addext subjectAltName=IP:127.0.0.1 "${issuer[@]}" -keyout "$scratch/$1.key" \
		-out "$scratch/$1.crt" 2>/dev/null
}
for name in first second clients stranger; do
	certificate $name
done
certificate controller clients
# with_certificate NAME
with_certificate() {
	configure "$tokens" "http_tls_cert_file $scratch/$1.crt" "http_tls_key_file $scratch/$1.key" \
		"http_tls_client_ca_file $scratch/clients.crt"
}
with_certificate first
[[ $url == https://* ]] || fail "the URL is $url"
login+=(--cacert "$scratch/first.crt")
call 200 GET /ufmRest/app/ufm_version
with_certificate second
exits 60 certificate get metrics --cacert "$scratch/first.crt"
prints '^weft_converged' get metrics --cacert "$scratch/second.crt"
for client in 401:stranger 200:controller; do
	login=(--cacert "$scratch/second.crt" --cert "$scratch/${client#*:}.crt" --key "$scratch/${client#*:}.key"
		-H 'Authorization;' --http2)
	call "${client%:*}" DELETE /ufmRest/resources/pkeys/0x5
done
eventually prints 'was deleted by the certificate "controller"' weft events
printf '%s\n' "http_tls_cert_file $scratch/first.crt" "http_tls_key_file $scratch/second.key" >"$scratch/weftd.conf"
exits 1 'cannot use this certificate with the key' weft reload

kill "$weftd"
wait "$weftd" || fail "weftd did not stop cleanly: $(tail -20 "$scratch/weftd.log")"
