# weftd with its REST API on weft-sim. Every reply is held against docs/openapi.json.
# shellcheck source=../http/lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"

token=0123456789abcdef-writer
umask 077
printf '%s\n' "k8s $token" 'watcher 0123456789abcdef-reader read-only' >"$scratch/tokens"
echo "http_token_file $scratch/tokens" >"$scratch/weftd.conf"
login=(--user "admin:$token")

# call STATUS METHOD PATH [BODY]: logs in with $login. The reply is then in $scratch/reply.
call() {
	local body=() found
	[ $# -lt 4 ] || body=(--data-binary "$4")
	found=$(get "${3#/}" "${login[@]}" -X "$2" -H 'Content-Type: application/json; charset=utf-8' \
		"${body[@]}" --output "$scratch/reply" --write-out '%{http_code}')
	[ "$found" = "$1" ] || fail "$2 $3 gave $found: $(cat "$scratch/reply")"
	jq -e --slurpfile api "$top_srcdir/docs/openapi.json" --arg method "$2" --arg path "$3" \
		--arg status "$1" -f "$top_srcdir/tests/tenants/conforms.jq" "$scratch/reply" >/dev/null ||
		fail "$2 $3 gave what openapi.json does not describe: $(cat "$scratch/reply")"
}

# replied JQ-CONDITION
replied() {
	jq -e "$1" "$scratch/reply" >/dev/null || fail "not $1: $(cat "$scratch/reply")"
}

# guid_of NODE: as UFM writes it.
guid_of() {
	on "$1" ibstat -p | sed 's/^0x//'
}

# keys_of NODE: the keys in its table, such as "0x80ab 0x7fff".
keys_of() {
	on "$1" smpquery -D pkeys 0 | sed -n 's/^ *0: //p' | sed -E 's/ 0x0000| +$//g'
}

has_path() {
	weft path "$1" "$2" >/dev/null
}
