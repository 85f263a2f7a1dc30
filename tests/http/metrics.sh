# The metrics and weft top from the real programs, and the server's guards.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"

serve ft2 2 2 2 --rate 4xHDR
echo 'http_allowed_hosts sm.example' >>"$scratch/weftd.conf"
start_http
prints "^Map: +http://127.0.0.1:$port/" weft status

# A client that never finishes its request is cut off; this one waits while the rest runs.
exec {slow}<>"/dev/tcp/127.0.0.1/$port"
printf 'GET /metrics HTTP/1.1\r\nHost: localhost\r\n' >&"$slow"

eventually passes 1
weft-sim ctl count leaf1 3 symbol-errors 500
weft-sim ctl count h1 1 fec-corrected-blocks 4000
weft-sim ctl count h1 1 malformed-packets 3
weft-sim ctl grow h2 1 xmit-data 5000000000
weft-sim ctl describe h3 "$hostile_name"
weft-sim ctl pull leaf0 4

guid=$(weft sql --json "SELECT guid FROM switches WHERE name = 'leaf1'" | jq -r '.[0].guid')
eventually prints "^infiniband_switch_port_symbol_error_total\{guid=\"$guid\",port=\"3\"\} 500$" get metrics
eventually prints '^infiniband_hca_port_fec_corrected_blocks_total\{.*\} 4000$' get metrics
eventually prints '^infiniband_hca_port_malformed_packet_errors_total\{.*\} 3$' get metrics
prints "^weft_port_fec_info\{guid=\"$guid\",port=\"3\",mode=\"rs2\"\} 1$" get metrics
eventually prints 'node="leaf0",state="Down",reading="ok"' get metrics
eventually prints '^weft_converged 1' get metrics
get metrics >"$scratch/metrics"
grep -qF 'hca="<img src=x onerror=alert(1)> \"a\\b\",c=\"{}"} 1' "$scratch/metrics" || fail "the name is not escaped"
prints "^infiniband_switch_uplink_info\{guid=\"$guid\",port=\"3\",switch=\"leaf1\",uplink=\"spine0\",uplink_guid=\"0x[0-9a-f]{16}\",uplink_lid=\"[0-9]+\",uplink_port=\"2\",uplink_type=\"SW\"\} 1$" cat "$scratch/metrics"
prints '^infiniband_hca_rate_bytes_per_second\{guid="0x[0-9a-f]{16}"\} 25000000000$' cat "$scratch/metrics"
prints "^infiniband_switch_port_state\{guid=\"$guid\",port=\"3\",switch=\"leaf1\"\} 1$" cat "$scratch/metrics"
prints '^infiniband_switch_port_state\{.*,port="4",switch="leaf0"\} 0$' cat "$scratch/metrics"

# Dashboards made for infiniband_exporter depend on these names.
same "the infiniband_* families" "$(printf 'infiniband_%s\n' {switch,hca}_{,uplink_}info \
	{switch_port,hca}_{,raw_}rate_bytes_per_second switch_port_state \
	{switch,hca}_port_{transmit,receive}_{data_bytes,packets,constraint_errors}_total \
	{switch,hca}_port_{unicast,multicast}_{transmit,receive}_packets_total \
	{switch,hca}_port_{transmit_{wait,discards},receive_{,remote_physical_,switch_relay_}errors}_total \
	{switch,hca}_port_{symbol_error,link_{error_recovery,downed},{vl15,qp1}_dropped}_total \
	{switch,hca}_port_{local_physical,malformed_packet,buffer_overrun,{dli,vl}_mapping,looping}_errors_total \
	{switch,hca}_port_{{inactive,mtu,lifetime,hoq}_discards,fec_{corrected,uncorrectable}_blocks}_total \
	{switch,hca}_port_{local_link_integrity,excessive_buffer_overrun}_errors_total | sort)" \
	"$(awk '$2 == "TYPE" && $3 ~ /^infiniband_/ { print $3 }' "$scratch/metrics" | sort)"
prints '^weft_state\{state="master"\} 1$' cat "$scratch/metrics"
prints '^weft_repair_seconds_count [1-9]' cat "$scratch/metrics"

# sa_metric NAME
sa_metric() {
	get metrics | awk -v name="weft_sa_$1" '$1 == name { print $2 }'
}
on h1 saquery --src-to-dst "$(lid_of h1):$(lid_of h2)" >/dev/null
same "path replies" 1 "$(sa_metric 'replies_total{record="PathRecord"}')"
same "timed replies" "$(sa_metric requests_total)" "$(sa_metric latency_seconds_count)"
same "repeated series" "" "$(grep -v '^#' "$scratch/metrics" | sed 's/ [^ ]*$//' | sort | uniq -d)"

eventually prints ' (79|80)\.[0-9]% .* h2 port 1 -> leaf1 port 1$' weft top
prints '500 errors +leaf1 port 3 -- spine0 port 2: symbol_errors 500' weft top
same "top as JSON" "h2 1" "$(weft top --json -n 1 | jq -r '"\(.busiest[0].node) \(.busiest | length)"')"
exits 2 count weft top -n 0

same "a foreign Host" 403 "$(status metrics -H 'Host: other.example')"
same "an allowed Host" 200 "$(status metrics -H 'Host: sm.example:80')"
same "no Host" 400 "$(status metrics -H 'Host:')"
same "POST" 405 "$(status metrics -d x)"
same "DELETE" 405 "$(status metrics -X DELETE)"
same "HEAD" 200 "$(status metrics --head)"
same "a file" 404 "$(status ../fabric.db --path-as-is)"
same "a long request" 400 "$(status metrics -H "Filler: $(printf '%9000s' x | tr ' ' x)")"

# Connections past the limit wait in the kernel, and cost the daemon no descriptor.
descriptors() {
	find "/proc/$weftd/fd" -lname 'socket:*' | wc -l
}
has_descriptors() {
	(($(descriptors) >= $1))
}
before=$(descriptors)
idle=()
for _ in {1..100}; do
	exec {fd}<>"/dev/tcp/127.0.0.1/$port"
	idle+=("$fd")
done
eventually has_descriptors $((before + 60))
status_json >/dev/null
(($(descriptors) <= before + 65)) || fail "$(descriptors) sockets are open"
for fd in "${idle[@]}"; do
	exec {fd}>&-
done
same "after the crowd" 200 "$(status metrics)"
timeout 100 cat <&"$slow" || fail "an unfinished request was kept"

# A second manager whose port is taken still runs, and says what is wrong.
background weft-sim exec --host h2 -- weftd --state-dir "$scratch/second" --http-address "$port" 2>/dev/null
eventually prints "cannot listen on 127.0.0.1 port $port" weft --state-dir "$scratch/second" status

kill "$weftd"
wait "$weftd" || fail "weftd did not stop cleanly: $(tail -5 "$scratch/weftd.log")"
eventually prints '^weft_state\{state="master"\} 1$' get metrics
