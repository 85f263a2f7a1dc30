# SIGKILL at random moments, between faults and an operator's drains: the database is whole each
# time, no LID moves, and every drain that was acknowledged is still there.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
RANDOM=${KILL_SEED:-1}

start() {
	background weft-sim exec -- weftd 2>>"$scratch/log"
	daemon=$!
}

# The delay is what is being varied, not a wait for something.
kill_soon() {
	sleep "0.$(printf %03d $((RANDOM % $1)))"
	kill -KILL "$daemon"
	wait "$daemon" 2>/dev/null || true
	[ ! -s "$WEFT_STATE_DIR/fabric.db" ] || same "the database's health" ok "$(sql 'pragma integrity_check')"
}

lids() {
	weft-sim ctl topology | grep -Eo '^(Switch.*lid [0-9]+|\[1\]\(.*# lid [0-9]+)' | sort
}

serve ft2 4 3 4 --linux-hosts --watch-loops
for _ in 1 2 3 4; do
	start
	kill_soon 150
done
start
weft status --wait 120 >/dev/null
first=$(lids)

for ((round = 0; round < ${KILL_ROUNDS:-8}; round++)); do
	if ((round % 2)); then
		weft undrain leaf1:5 >/dev/null
		weft-sim ctl mend leaf2 6
	else
		weft drain leaf1:5 >/dev/null
		weft-sim ctl pull leaf2 6
	fi
	kill_soon 60
	start
	kill_soon 100
	start
	weft status --wait 120 >/dev/null
	same "the number of drains" $((1 - round % 2)) "$(status_json | jq '.drained | length')"
	same "the LIDs" "$first" "$(lids)"
done
eventually weft-sim ctl check
eventually prints '^16$' sql 'select count(*) from hosts'
same "files moved aside" "" "$(find "$WEFT_STATE_DIR" -name '*corrupt*')"
no_violations
