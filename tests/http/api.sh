# The map's JSON routes, as docs/map.md describes them.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"

# holds ROUTE JQ-CONDITION [JQ FLAG...]
holds() {
	get "api/$1" | tee /dev/stderr | jq -e "${@:3}" "$2"
}
# has_conditions JSON: how many links are in each condition.
has_conditions() {
	holds fabric '[.links[][4]] | group_by(.) | map({(.[0]): length}) | add == '"$1"
}
# refuses STATUS PATTERN ROUTE
refuses() {
	same "status of $3" "$1" "$(status "api/$3")"
	prints "$2" get "api/$3"
}

key=5ec2e75ec2e75ec2
serve ft2 3 3 2
printf '%s\n' "m_key 0x$key" 'quarantine_on_errors TRUE' >>"$scratch/weftd.conf"
start_http

for file in "$top_srcdir"/sm/api/http/page/*; do
	get "${file##*/}" | cmp - "$file"
done
get '' | cmp - "$top_srcdir/sm/api/http/page/index.html"
prints "Content-Security-Policy: default-src 'none'" get '' --head
same "a foreign Host" 403 "$(status api/fabric -H 'Host: other.example')"
same "POST" 405 "$(status api/fabric -d x)"

eventually holds status '.converged and .fabric.links == 15'
eventually holds fabric '(.nodes | length) == 12 and (.links | length) == 15'
eventually has_conditions '{ok: 15}'
eventually holds lost '.cables == []'

eventually passes 1
weft-sim ctl describe h3 "$hostile_name"
weft-sim ctl grow h2 1 xmit-data 1562500000
weft-sim ctl count h4 1 symbol-errors 500
weft-sim ctl count leaf2 4 symbol-errors 500
weft-sim ctl degrade h1 1 1xEDR
weft-sim ctl pull leaf0 4
weft drain leaf1:5 >/dev/null
eventually has_conditions '{ok: 10, errors: 1, quarantined: 1, slow: 1, drained: 1}'
eventually holds fabric '[.links[][5]] | max == 50'
# shellcheck disable=SC2016 # the dollar is jq's
eventually holds fabric 'any(.nodes[]; .name == $name)' --arg name "$hostile_name"
eventually holds top '.busiest[0].node == "h2"'
eventually holds lost '[.cables[] | [.node, .peer] | sort] == [["leaf0", "spine1"]]'
eventually holds 'node?name=h4' '.type == "ca" and .ports[0].totals.symbol_errors == 500 and .ports[0].peer == "leaf2"'
eventually holds 'history?port=h4' '[.errors[] | [.counter, .amount]] == [["symbol_errors", 500]]'
eventually holds 'history?port=h2:1' '.traffic[-1].xmit_gbps | . > 45 and . < 55'
eventually holds 'path?from=h0&to=h1' '.gbps == 25 and [.forward.hops[].peer] == ["leaf0", "h1"]'

eventually holds fabric '[.links[] | select(.[5] == 50) | .[6:] | sort] == [[0, 50]]'
eventually holds 'node?name=leaf0:2' '.named_port == 2 and .addresses == [[0, .guid, .lids[0], 0]]'

last=$(get api/events | jq '.events[0].id')
weft-sim ctl power leaf2 off
eventually holds "events?after=$last" "all(.events[]; .id > $last) and any(.events[]; .kind == \"link_down\")"
eventually holds lost '[.cables[] | select(.node == "leaf2" or .peer == "leaf2")] | length == 5'
eventually holds lost '[.nodes[] | select(.lid and .port_guid) | [.name, .port]] | sort == [["h4", 1], ["h5", 1], ["leaf2", 0]]'

# A cable that is back, or whose port has another, is not lost.
weft-sim ctl power leaf2 on
weft-sim ctl plug leaf0 4 leaf1 5
eventually holds lost '.cables == [] and .nodes == []'

# The simulated counter grows as before, at more than the slow link could carry.
weft-sim ctl degrade h2 1 1xSDR
eventually holds 'node?name=h2' '.ports[0] | .rate == "1x SDR" and .load == 1'

refuses 400 'give name=' node
refuses 400 'give from= and to=' 'path?from=h0'
refuses 400 'give port=' history
refuses 400 'id of an event' 'events?after=-1'
refuses 404 'leaf0' 'node?name=leaf'
refuses 404 'nobody' 'path?from=h0&to=nobody'
refuses 404 'port' 'history?port=leaf0:99'
refuses 404 'no such page' nothing

for route in metrics api/{status,top,fabric,lost,events,'node?name=h0','path?from=h0&to=h1'}; do
	same "status of $route" 200 "$(status "$route")"
	lacks "$key|$((16#$key))" get "$route" || fail "$route shows the M_Key"
done

kill "$weftd"
wait "$weftd" || fail "weftd did not stop cleanly: $(tail -20 "$scratch/weftd.log")"

# What was carried at the old rate is no share of the new one. The next reading is far off.
echo 'perfmgr_sweep_time_s 1' >"$scratch/weftd.conf"
finish
rm -rf "$WEFT_STATE_DIR" "$WEFT_SIM_SOCKET"
serve star 2
start_http
weft-sim ctl grow h1 1 xmit-data 312500000
eventually holds 'node?name=h1' '.ports[0].load | . > 0.09 and . < 0.11'
echo 'perfmgr_sweep_time_s 3600' >"$scratch/weftd.conf"
weft reload >/dev/null
weft-sim ctl degrade h1 1 1xEDR
eventually holds 'node?name=h1' '.ports[0] | .rate == "1x EDR" and .load == null'
eventually holds fabric '[.links[] | select(.[4] == "slow") | .[5:]] == [[0, null, null]]'
