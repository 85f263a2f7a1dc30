# Adapters are reset and renamed under hosts and under the manager
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

has_exited() {
	[ ! -e "/proc/$1" ] || grep -q '^State:.Z' "/proc/$1/status"
}

is_gone() {
	! has_device "$1"
}

reset() {
	weft-sim ctl power "$1" off
	eventually is_gone "$1"
	weft-sim ctl power "$1" on
	eventually has_device "$1"
}

serve 'ft3 4' h0 h5 h15
add_hosts h5 h15
# The manager's key at index 0 is one that no other port holds.
cat >"$scratch/partitions" <<END
Default=0x7fff, ipoib : ALL=full;
blue=1, indx0 : $(guid_of h0)=full;
END
flags=(-P "$scratch/partitions")
! with_weft || flags+=(--perfmgr --perfmgr_sweep_time_s 1)
start_manager h0 "${flags[@]}"
converges h0
eventually reach h5 h15

lid=$(lid_of h15)
reset h15
add_hosts h15
eventually reach h5 h15
same 'the LID' "$lid" "$(lid_of h15)"
ok 'a host whose adapter is reset gets its LID back, and is reached again'

if with_weft; then
	same 'the key at index 0' 0x8001 "$(port_file h0 pkeys/0)"
	rdma dev set h0 name ibp1s0
	# A change to the fabric makes weftd look at its own P_Keys again.
	weft-sim ctl pull leaf3-1 3
	eventually prints '47 of 47 links' weft_on h0 status --wait 60
	weft-sim ctl clear
	weft-sim ctl count leaf1-0 3 symbol-errors 5000
	eventually prints '^5000$' weft_on h0 sql -H 'SELECT max(symbol_errors) FROM port_counters'
	same 'the packets with a wrong key' '' "$(weft-sim ctl refusals | grep '^p-key' || true)"
	prints '^Port: +ibp1s0 port 1' weft_on h0 status
	rdma dev set ibp1s0 name h0
	ok 'weftd follows its device through a rename, and goes on reading counters'

	reset h0
	eventually has_exited "${pid_of[h0]}"
	wait "${pid_of[h0]}" && fail 'weftd exited with 0 when its adapter went'
	prints 'port 1 has gone' cat "$scratch/h0.log"
	ok 'weftd exits with the reason when its adapter is reset'
else
	stop_manager h0 KILL
	reset h0
fi
control "nothing brings the manager's port up until it runs again" are_active h0
start_manager h0 "${flags[@]}"
converges h0
same 'the LID' "$lid" "$(lid_of h15)"
eventually reach h5 h15
ok 'the manager starts again on the adapter that was reset'
