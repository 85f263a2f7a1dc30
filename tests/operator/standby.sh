#!/bin/bash
# What a standby answers to the operator's commands and to a master's orders.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

standby() {
	weft --state-dir standby "$@"
}

# standby_is STATE
standby_is() {
	standby status --json | jq -e ".state == \"$1\" and .settled"
}

serve ft2 2 2 2
echo 'sm_key 0x77' >master.conf
start_weftd h0 -F master.conf -p 5 -v
exits 0 'computing routes for 4 switches' cat "$scratch/weftd.log"
exits 1 'another subnet manager is in charge' on h1 weftd -F master.conf --once --state-dir once

printf 'sm_key 0x77\nsm_priority 1\n' >standby.conf
background weft-sim exec --host h3 -- weftd -F standby.conf --state-dir standby --http-address 0 2>standby.log
eventually standby_is standby

exits 1 'is standby, and only the one master may change routes' standby rebalance
exits 1 'is standby, and only a weftd that is the sole master' standby drain spine0
exits 0 'is standby, so it writes nothing' standby reload
exits 0 "has not checked these against the ports" standby partitions
exits 0 'not the master.*503$' curl -s --noproxy '*' -w '%{http_code}' \
	"$(standby status --json | jq -r .http_url)api/path?from=h1&to=h2"

both_are_listed() {
	[ "$(on h1 saquery SMIR | sed -nE 's/^\s*(Priority|SMState)\.+//p' | xargs)" = '5 3 1 2' ]
}
eventually both_are_listed

# Orders count only from a sender that calls itself master, with the key that weftd has stored.
order() {
	on h0 weft sminfo -s "$1" "$(lid_of h3)" "$2"
}
DISABLE=3 STAND_BY=4
exits 255 'refused the change' order 2 $DISABLE
WEFT_STATE_DIR=keyless exits 255 'refused the change' order 3 $DISABLE
exits 0 'state 0 SMINFO_NOTACT' order 3 $DISABLE
eventually standby_is inactive
exits 0 'state 2 SMINFO_STANDBY' order 3 $STAND_BY
eventually standby_is standby

# A priority from the command line lasts until the file names a new one.
same 'the change' '{"priority":2,"previous":1}' "$(standby priority 2 --json | jq -c .)"
standby reload >/dev/null
same 'the priority' '{"priority":2}' "$(standby priority --json | jq -c .)"
sed -i 's/sm_priority 1/sm_priority 9/' standby.conf
standby reload >/dev/null
eventually standby_is master
eventually weft-sim ctl check
