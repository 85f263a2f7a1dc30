# A fat tree comes up through the kernel's ib_umad, also when packets are lost
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

serve 'ft3 4 --linux-hosts' h0 h5 h15
control 'without a manager the ports are not Active' are_active h0
control 'without a manager the judge finds fault' fabric_is_right

start_manager h0
converges h0
are_active h0 h5 h15 || fail "the kernel does not see its ports as Active"
for node in h5 h15; do
	same "the master's LID on $node" "$(lid_of h0)" $(($(port_file $node sm_lid)))
	prints "sm lid $(lid_of h0) .*SMINFO_MASTER" sminfo -C $node
done
same 'the nodes that the SA lists' 36 "$(saquery -C h15 NR | grep -c 'NodeRecord dump')"
ok 'all ports are Active, and hosts find the master and its SA'

if with_weft; then
	exits 1 'another subnet manager is running on h0 port 1' \
		weftd --device h0 --state-dir "$scratch/second"
	has_state h0 MASTER
	ok 'a second weftd on the port is refused'
fi

lacks_issm() {
	(($(port_file h0 cap_mask) & 2)) && return 1 || return 0
}
control 'a running manager holds IsSM' lacks_issm
stop_manager h0
eventually lacks_issm
ok 'IsSM goes with the manager'

# The kernel sends a request again with the same TID, and the judge must allow for that.
for node in leaf0-0 leaf1-0 leaf3-1; do
	weft-sim ctl reboot $node 0
done
weft-sim ctl set loss 3%
start_manager h0
eventually are_active h0 h5 h15
converges h0
prints '^lost' weft-sim ctl refusals
ok 'the fabric comes up with 3% of packets lost'
