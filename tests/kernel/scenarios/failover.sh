# Hosts go on pinging through a restart, a takeover and a handover
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

# serves NODE EVENT: the manager there is master, and hosts can use its SA.
serves() {
	converges "$1"
	eventually prints "sm lid $(lid_of "$1") " sminfo -C h5
	eventually ping_goes_on
	same 'the LIDs' "$lids" "$(lid_of h5) $(lid_of h15)"
	if with_weft; then
		same 'the pings lost' 0 "$(lost_pings)"
		ok "no ping is lost through $2"
	else
		ok "$(lost_pings) pings are lost up to the end of $2"
	fi
}

stands_by() {
	eventually has_state "$1" STANDBY
	! with_weft || eventually prints "copy of the master's state" weft_on "$1" status
}

serve 'ft3 4' h0 h5 h10 h15
add_hosts h5 h15
start_manager h0 -p 5
converges h0
eventually reach h5 h15
lids="$(lid_of h5) $(lid_of h15)"
start_ping h5 h15

stop_manager h0
start_manager h0 -p 5
serves h0 'a restart'

start_manager h10 -p 1
stands_by h10
stop_manager h0 KILL
serves h10 'the takeover from a master that was killed'

start_manager h0 -p 5
stands_by h10
serves h0 'the handover to a better manager'

weft-sim ctl power h0 off
serves h10 'the takeover from a master that lost power'
eventually reach h5 h15

# A host that starts needs the SA to join its groups.
restart_interface() {
	ip -n h15 link set h15 down
	ip -n h15 address flush dev h15
	raise_interface h15 h15 0
}
restart_interface
eventually reach h5 h15
ok 'an interface that starts is served by the last master'
stop_manager h10 KILL
restart_interface
control 'with no manager left, an interface that starts is cut off' reach h5 h15
