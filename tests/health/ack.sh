#!/bin/bash
# weft ack, and doctor --hosts.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/health/lib.bash"

serve ft2 4 4 4
launch h0 -p 9
export WEFT_STATE_DIR=$scratch/h0
eventually is_healthy
launch h4 -p 1
exits 0 '^There are no findings' weft ack

weft-sim ctl power spine3 off
eventually shows switch_lost warning '"spine3"'
exits 2 'with --reason' weft ack spine3
exits 2 'length of time' weft ack spine3 --reason x --for soon
exits 1 'no finding fits' weft ack spine2 --reason x
[ "$(id -u)" != 0 ] || [ -n "${WEFT_COVERAGE-}" ] || exits 1 'root|group' unprivileged ack spine3 --reason x
exits 0 'accepted +switch_lost' weft ack switch_lost spine3 --reason $'sent for \e[31mrepair'
eventually is_healthy
exits 0 '^1 accepted finding is not shown' weft doctor
lacks $'\e' weft ack
prints 'has accepted that the switch "spine3".*repair' weft events --kind ack
lacks '^weft_finding_info' get metrics

# It holds on the next master.
eventually at h4 prints 'has accepted' weft sql 'SELECT message FROM events'
halt h0
export WEFT_STATE_DIR=$scratch/h4
eventually status_has '.state == "master" and .health.accepted == 1'
eventually is_healthy
exits 0 'warning +switch_lost' weft ack spine3 --undo
eventually shows switch_lost warning '"spine3"'
exits 0 'until' weft ack spine3 --reason 'for a moment' --for 2s
eventually shows switch_lost warning '"spine3"'

# A fault that comes again is a new one.
weft ack spine3 --reason again >/dev/null
weft-sim ctl power spine3 on
eventually status_has '.fabric.active_links == 32 and .health.current and .health.accepted == 0'
weft-sim ctl power spine3 off
eventually shows switch_lost warning '"spine3"'
weft-sim ctl power spine3 on
eventually is_healthy

kinds_for() {
	doctor_json --hosts "$1" | jq -r '[.findings[] | select(.severity != "note") | .kind] | unique | join(" ")'
}
has_kinds() {
	[ "$(kinds_for "$1")" = "$2" ]
}

# The second adapter of a host, and a cable on a route between two.
weft-sim ctl describe h8 'gpu8 mlx5_0'
weft-sim ctl describe h9 'gpu8 mlx5_1'
weft-sim ctl describe h12 'gpu9 mlx5_0'
weft-sim ctl degrade leaf2 2 1xEDR
eventually has_kinds 'gpu[8-9]' link_narrow
same 'other hosts' '' "$(kinds_for 'h[1-3],h5')"
exit_port=$(weft-sim ctl route h1 h5 | awk 'NR == 2 { print $3 }')
weft-sim ctl count leaf0 "$exit_port" symbol-errors 5000
eventually has_kinds 'h[1,5]' link_errors
same 'hosts of one leaf' '' "$(kinds_for 'h[1-3]')"
weft-sim ctl grow leaf0 2 xmit-wait 50000000
eventually has_kinds 'h[1-3]' congestion
exits 1 'no adapter of "gpu10"' weft doctor --hosts 'gpu[9-10]'
exits 2 'cannot take' weft doctor --hosts 'gpu[9-'

guid_of() {
	sql "SELECT port_guid FROM hosts WHERE name = '$1'"
}
printf '%s\n' 'Default=0x7fff: ALL=limited, SELF=full;' \
	"a=1: $(guid_of h13)=full, $(guid_of h14)=full;" >partitions
echo "partition_config_file $scratch/partitions" >>weftd.conf
weft reload >/dev/null
eventually has_kinds 'h[13-15]' no_partition
same 'hosts of one partition' '' "$(kinds_for 'h[13-14]')"
