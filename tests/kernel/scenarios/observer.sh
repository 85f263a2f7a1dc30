# An observer follows faults beside OpenSM and after its death, and sends no Set
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

only_with_weft 'it needs both programs'

sets_of() {
	weft-sim ctl sent "$1" | awk '$1 == "sets" { print $2 }'
}

# both_find KIND TEXT
both_find() {
	local node
	for node in h0 h5; do
		eventually prints "$1: .*$2" weft_on $node ack
	done
}

serve 'ft3 4' h0 h5 h10 h15
manager=opensm start_manager h0
eventually grep -q 'SUBNET UP' "$scratch/h0.log"
opensm=${pid_of[h0]}
add_hosts h10 h15
eventually reach h10 h15
printf '%s\n' 'sweep_interval 1' 'perfmgr_sweep_time_s 2' >"$scratch/weft.conf"
for node in h0 h5; do
	start_manager $node --observe -F "$scratch/weft.conf"
	weft_on $node status --wait 120 >"$scratch/last" || fail "$(cat "$scratch/last")"
	# Errors from before the first reading are no rise.
	eventually prints '"passes": [1-9]' weft_on $node status --json
done
has_state h0 MASTER
(($(port_file h5 cap_mask) & 2)) && fail 'the observer has set IsSM'
eventually weft_on h5 doctor
eventually weft_on h0 path h10 h15
ok 'an observer runs on a port of its own, and another on the port of OpenSM'

weft-sim ctl count leaf1-1 3 symbol-errors 60000
weft-sim ctl pull leaf2-0 3
both_find link_errors '"leaf1-1" port 3'
both_find link_lost '"leaf2-0" port 3'
eventually reach h10 h15
ok 'both find a noisy and a lost cable, and OpenSM still repairs and answers'

pid_of[opensm]=$opensm
stop_manager opensm KILL
before=$(sets_of h0)
control 'the Sets of OpenSM are counted' test "$before" = 0
weft-sim ctl power leaf0-1 off
weft-sim ctl reboot h7 10ms
both_find switch_lost '"leaf0-1"'
both_find no_master 'no subnet manager'
both_find not_active 'for want of a master'
same 'the Sets of the observer' 0 "$(sets_of h5)"
same 'the Sets from the shared port' "$before" "$(sets_of h0)"
ok 'both go on without a master, and neither has sent a Set'
