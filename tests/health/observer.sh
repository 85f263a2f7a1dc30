#!/bin/bash
# An observer answers every question beside OpenSM, and after it has died, and sends no Set.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/health/lib.bash"

serve ft2 4 4 4 --traffic
start_opensm
opensm=$!
launch h8 --observe
export WEFT_STATE_DIR=$scratch/h8
exits 0 '^State: +observer' weft status --wait 120
eventually is_healthy
lacks IsSM on h8 smpquery -D portinfo 0 1
weft export csv >plan.csv

# The route is the one in the switches.
hops() {
	grep -o '"[a-z0-9]*" port [0-9]* -> "[a-z0-9]*" port [0-9]*' | head -n 4
}
routes_agree() {
	[ "$(weft path h1 h13 | hops)" = "$(weft-sim ctl route h1 h13 | hops)" ]
}
eventually routes_agree
prints '%.* -> ' weft top
prints '^SwitchName=leaf2 Nodes=h\[8-11\]' weft export slurm
exits 1 'is an observer' weft drain spine0
exits 1 'observer does not know' weft partitions
exits 1 'is an observer' weft takeover --dry-run
exits 0 'is an observer, so it writes nothing' weft reload

# Counters that a master would clear before they saturate.
weft-sim ctl count leaf1 6 symbol-errors 60000
eventually shows link_errors warning '"leaf1" port 6'
spine=$(weft-sim ctl route h1 h13 | awk 'NR == 2 { print $3 }')
weft-sim ctl pull leaf0 "$spine"
eventually shows link_lost warning "\"leaf0\" port $spine"
prints "missing +\"leaf0\" port $spine" weft diff plan.csv
eventually routes_agree
weft-sim ctl mend leaf0 "$spine"
eventually prints "no longer true: \"leaf0\" port $spine" weft events

# A second one shares the port of OpenSM.
launch h0 --observe
eventually at h0 status_has '.settled and .fabric.active_links == 32'
prints SMINFO_MASTER on h1 sminfo

kill -KILL "$opensm"
wait "$opensm" 2>/dev/null || true
before=$(sent h0 sets)
((before > 0)) || fail 'the Sets of OpenSM were not counted'
weft-sim ctl reboot h15 10ms
weft-sim ctl power leaf1 off
for observer in h0 h8; do
	eventually at "$observer" shows no_master error 'no subnet manager'
	eventually at "$observer" shows switch_lost error '"leaf1"'
	eventually at "$observer" shows not_active error 'for want of a master'
done
same 'the Sets of the observer' 0 "$(sent h8 sets)"
same 'the Sets from the shared port' "$before" "$(sent h0 sets)"
(($(sent h8 gets) > 1000)) || fail 'its Gets were not counted'
no_violations
