# Two real daemons with all their threads and sockets at work at once, to a clean exit. In a build
# with sanitizers, a race, a leak or a bad access makes that exit fail.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
export ASAN_OPTIONS=verify_asan_link_order=0
TSAN_OPTIONS="halt_on_error=1 suppressions=$(realpath "$top_srcdir/tests/faults/threads.supp")"
export TSAN_OPTIONS

# start NODE PRIORITY
start() {
	export WEFT_STATE_DIR=$scratch/$1
	background weft-sim exec --host "$1" -- weftd -F "$scratch/weft.conf" -p "$2" 2>"$scratch/$1.log"
}

# stop NODE PROCESS
stop() {
	kill "$2"
	wait "$2" || fail "weftd on $1 exited with $?: $(tail -n 60 "$scratch/$1.log")"
}

converges() {
	weft status --wait 120 >/dev/null || fail "not converged: $(tail -n 60 "$WEFT_STATE_DIR.log")"
}

echo 'Default=0x7fff, ipoib: ALL=full;' >"$scratch/partitions"
echo 0123456789abcdef >"$scratch/tokens"
printf '%s\n' 'perfmgr_sweep_time_s 1' 'http_address 127.0.0.1:0' "http_token_file $scratch/tokens" \
	"partition_config_file $scratch/partitions" >"$scratch/weft.conf"
serve ft3 8 --cut 0.05 --linux-hosts --traffic
start h0 1
master=$!
converges
start h9 0
standby=$!
eventually prints "copy of the master" weft status

export WEFT_STATE_DIR=$scratch/h0
url=$(status_json | jq -r .http_url)
weft-sim ctl reboot spine1-1 50ms
weft whatif core0-0 >/dev/null || true
for route in metrics api/fabric api/events; do
	curl -fsS --noproxy '*' -o /dev/null "$url$route"
done
echo 'red=1: "h1*"=full;' >>"$scratch/partitions"
rest=(curl -f --no-progress-meter --noproxy '*' --parallel --parallel-immediate --user x:0123456789abcdef)
clients=()
for pkey in 2 3 4; do
	"${rest[@]}" "${url}ufmRest/resources/pkeys?[1-4]" \
		-d "{\"pkey\": \"0x$pkey\", \"guids\": [\"$(on "h$pkey" ibstat -p)\"]}" >/dev/null &
	clients+=($!)
done
"${rest[@]}" "${url}ufmRest/resources/{ports,pkeys}?guids_data=true&[1-4]" >/dev/null &
clients+=($!)
weft policy >/dev/null &
weft reload >/dev/null
for client in $! "${clients[@]}"; do
	wait "$client"
done
weft partitions >/dev/null
weft --state-dir "$scratch/h9" takeover --dry-run >/dev/null || true
weft policy revert 1 --force >/dev/null
weft rebalance >/dev/null
eventually weft-sim ctl check
eventually prints '^1$' weft sql -H "select count(*) > 0 from port_counters where xmit_gbps > 0"

weft-sim ctl power core1-1 off
stop h0 "$master"
export WEFT_STATE_DIR=$scratch/h9
converges
stop h9 "$standby"
no_violations

# Only on a fabric this large does routing split its work between threads.
for fabric in 'ft3 20' 'ft3 20 --cut 0.002'; do
	exits 0 'Credit loops: +none' weft route --quick "$fabric"
done
