# The HTTP server finds its address without holding the manager up, and answers to its host's names.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

export RESOLVER_GATE=$scratch/gate
resolver=$PWD/tests/http/resolver.so

# start NODE FLAG...: with a state folder of its own, which is then the one that weft asks.
start() {
	export WEFT_STATE_DIR=$scratch/$1
	LD_PRELOAD=$resolver background weft-sim exec --host "$1" -- weftd "${@:2}" 2>>"$scratch/log"
	weftd=$!
}

url() {
	status_json | jq -er .http_url
}

# answers STATUS HOST CURL-FLAG...
answers() {
	same "the status for the name $2" "$1" \
		"$(curl -so /dev/null -w '%{http_code}' -H "Host: $2" "${@:3}" "http://127.0.0.1:$port/metrics")"
}

serve star 4
touch "$RESOLVER_GATE"
start h0 --http-address slow.test:0 -p 5
exits 0 'looking up slow.test' weft status --wait 20
kill "$weftd"
wait "$weftd"
start h0 --http-address slow.test:0 -p 5
weft status --wait 120 >/dev/null
rm "$RESOLVER_GATE"
eventually url
port=$(url | sed -E 's/.*:([0-9]+)\/$/\1/')
master=$weftd

# Prometheus, unlike a browser, cannot be lured here by a page under someone else's domain.
short=$(uname -n | cut -d . -f 1)
answers 200 "$short"
answers 200 "$short.cluster.example:$port"
answers 403 "$short.cluster.example" -H 'Accept-Language: en'
answers 403 "other$short.cluster.example"
answers 403 "${short}x.cluster.example"

# A standby whose port is taken gets it once it is free.
start h1 --http-address "$port"
eventually prints "^State: +standby" weft status
prints 'Address already in use' weft status
start h2 -p 9
weft status --wait 120 >/dev/null
kill "$master"
export WEFT_STATE_DIR=$scratch/h1
eventually url
prints "^State: +standby" weft status
answers 200 localhost

# An IPoIB address comes only after the fabric is up. Nothing is sent to this one.
start h3 --http-address 192.0.2.1:0
eventually prints '^http://192.0.2.1:' url
