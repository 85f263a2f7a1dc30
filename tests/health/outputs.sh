#!/bin/bash
# Faults planted all at once are in status, doctor, events, the metrics and the map's list, of a
# master and of an observer, and still after a restart and after a failover.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/health/lib.bash"

serve ft2 12 4 4
weft-sim ctl pull leaf8 5
launch h0 -p 9
eventually at h0 status_has .converged
launch h4 -p 1
launch h8 --observe
eventually at h8 status_has '.perfmgr.passes >= 2'
eventually at h4 status_has '.state == "standby"'

flap() {
	for _ in 1 2 3; do
		weft-sim ctl pull "$1" "$2"
		eventually both status_has '.fabric.links == 94'
		weft-sim ctl mend "$1" "$2"
		eventually both status_has '.fabric.active_links == 95'
	done
}
both() {
	at h0 "$@" && at h8 "$@"
}
cross_rails() {
	for host in 0 1 2 3; do
		weft-sim ctl describe h$((36 + host)) "gpu$host mlx5_$((host == 2))"
		weft-sim ctl describe h$((40 + host)) "gpu$host mlx5_$((host != 2))"
	done
}
ctl() {
	weft-sim ctl "$@"
}

# The kind, the severity, a name in the message, the kind of the event, and how it is planted.
faults=(
	'flapping       warning "h24"    flapping         flap leaf6 1'
	'few_uplinks    warning "leaf8"  few_uplinks      true'
	'switch_lost    error   "leaf11" switch_lost      ctl power leaf11 off'
	'link_lost      warning "leaf3"  link_lost        ctl pull leaf3 5'
	'link_narrow    warning "leaf4"  link_narrow      ctl degrade leaf4 5 1xEDR'
	'link_slow      warning "leaf4"  link_slow        ctl degrade leaf4 6 4xQDR'
	'link_errors    warning "leaf5"  link_errors      ctl count leaf5 5 symbol-errors 5000'
	'drops          warning "leaf5"  drops            ctl count leaf5 6 xmit-discards 60000'
	'pkey_drops     warning "leaf5"  pkey_drops       ctl count leaf5 1 rcv-constraint-errors 200'
	'duplicate_name warning "h32"    duplicate_name   ctl describe h33 h32'
	'rail_crossed   warning gpu2     rail_crossed     cross_rails'
	'node_silent    error   h28      node_            ctl silence h28 on'
)

all_are_shown() {
	local fault kind severity name event
	for fault in "${faults[@]}"; do
		read -r kind severity name event _ <<<"$fault"
		eventually at "$1" shows "$kind" "$severity" "$name" "$event"
	done
	same "the kinds on $1" "$(printf '%s\n' "${faults[@]%% *}" | sort)" \
		"$(at "$1" doctor_json | jq -r '.findings[] | select(.severity != "note") | .kind' | sort)"
}

for fault in "${faults[@]}"; do
	read -ra words <<<"$fault"
	"${words[@]:4}"
done
all_are_shown h0
all_are_shown h8

# The JSON of a lost switch is whole.
same 'what went with leaf11' 'h44 h45 h46 h47; 5 nodes, 8 cables' "$(at h0 doctor_json | jq -r '.findings[] |
	select(.kind == "switch_lost") | "\(.hosts | join(" ")); \(.nodes | length) nodes, \(.cables | length) cables"')"

halt h8
launch h8 --observe
all_are_shown h8

halt h4
halt h0
launch h0 -p 9
all_are_shown h0

launch h4 -p 1
eventually at h4 prints 'link_errors' weft sql 'SELECT kind FROM events'
halt h0 KILL
eventually at h4 status_has '.state == "master"'
all_are_shown h4

same 'the Sets of the observer' 0 "$(sent h8 sets)"
no_violations
