# Two real daemons on ibsim, whose clocks, unlike the scenarios', move within a turn of the loop.
# shellcheck shell=bash source=ibsim/opensm_peer.bash
. "${top_srcdir:?}/tests/ibsim/opensm_peer.bash"

# start_as NAME: a new weftd, which $WEFT_STATE_DIR then names.
start_as() {
	WEFT_STATE_DIR=$(mktemp -d "$scratch/state.XXXXXX")
	start_weftd "$1"
}

has_fresh_copy() {
	prints "copy of the master's state 0\.[0-9] s old" weft --state-dir "$1" status
}

start_ibsim ft2 3 2 2
start_as h2
master=$!
converges
first_lids=$(lids) first_tables=$(tables)

for step in h3:TERM h4:KILL; do
	old_state=$WEFT_STATE_DIR
	start_as "${step%:*}"
	standby=$!
	eventually has_fresh_copy "$WEFT_STATE_DIR"
	eventually has_fresh_copy "$old_state"
	lacks 'Warning|[0-9]{3}\.[0-9] s old' weft status || fail "$(weft status)"
	kill "-${step#*:}" "$master"
	wait "$master" 2>/dev/null || [ "${step#*:}" = KILL ] || fail "weftd failed on SIGTERM"
	converges
	master=$standby
done
same "the LIDs" "$first_lids" "$(lids)"
same "the routes" "$first_tables" "$(tables)"
same "the number of handovers" 1 "$(cat "$scratch"/state.*.log | grep -c 'has handed over')"
