# Hosts go on pinging through a pulled cable, a lost spine and a rebooted leaf
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

recovers() {
	eventually ping_goes_on
	eventually reach h5 h15
	converges h0
	ok "hosts ping again after $1"
}

serve 'ft3 4 --linux-hosts' h0 h5 h15
add_hosts h5 h15
start_manager h0
converges h0
eventually reach h5 h15
start_ping h5 h15

read -r switch port < <(hop h5 h15 1)
weft-sim ctl pull "$switch" "$port"
recovers 'the cable that they used was pulled'
weft-sim ctl mend "$switch" "$port"
converges h0

read -r switch port < <(hop h5 h15 3)
weft-sim ctl power "$switch" off
recovers 'the spine that they used lost power'
weft-sim ctl power "$switch" on
converges h0

read -r switch port < <(hop h5 h15 1)
weft-sim ctl reboot "$switch"
recovers "a host's leaf rebooted"

stop_manager h0 KILL
read -r switch port < <(hop h5 h15 1)
weft-sim ctl pull "$switch" "$port"
control 'with no manager, pulling that cable stops the pings' ping_goes_on
