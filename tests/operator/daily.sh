#!/bin/bash
# Events, paths, the past and lost links under weftd, all read without privilege.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

exits 1 'no weftd runs .* a scan failed' weft doctor
exits 1 'cannot read .*fabric.db' weft events
exits 2 'name the two ends' weft ibdiagpath -l 1,
exits 2 'a speed is SDR to XDR' weft ibdiagnet -ls 7
exits 2 'a width is 1x' weft ibdiagnet -lw 3x
exits 2 '--since takes a time' weft events --since 01/02/2026

serve ft2 8 4 2
start_weftd -F weftd.conf
start=$(date +%FT%T.%3N)

exits 0 '^No problems' unprivileged ibdiagnet -ls 25 -lw 4x
same 'links below HDR' 48 "$(findings unprivileged ibdiagnet -ls 50 | grep -c ^link_slow)"
exits 1 'and 38 more like that' unprivileged doctor --width 8x

# The simulator's own walk is the witness, for weftd's answer and for the switches'.
hops() {
	"$@" --json | jq -c '[.forward, .reverse | [.hops[] | [.node, .port, .peer, .gbps]]],
		.mtu, .sl, .gbps, .partitions, .problem'
}
same 'path by a scan' "$(hops unprivileged path h1 h14)" "$(hops scanning path --live h1 h14)"
same 'path by LIDs' "$(hops weft path h1 h14)" "$(hops weft ibdiagpath -l "$(lid_of h1),$(lid_of h14)")"
same 'path from here' "$(hops weft path h0 h14)" "$(hops weft path h14)"
for ends in 'h1 h14' 'h9 h2' 'h4 h5'; do
	read -r from to <<<"$ends"
	same "switches from $from to $to" "$(weft-sim ctl route "$from" "$to" | grep -oE '(leaf|spine)[0-9]' | uniq)" \
		"$(weft path --json "$from" "$to" | jq -r '.forward.hops[1:][].node')"
done
exits 0 'Rate +100 Gb/s on every hop' unprivileged path h1 spine2
prints 'Partitions +0x7fff \(full and full\)' cat output

background weft events --follow --json --since "$start" >followed
weft-sim ctl pull leaf2 3
weft-sim ctl power h9 off
eventually links_are 46
eventually grep -q '"node_removed"' followed
same 'the followed loss' 'leaf2:3 spine0:3' "$(jq -r 'select(.kind == "link_down" and .severity == "warning") |
	["\(.node):\(.port)", "\(.peer):\(.peer_port)"] | sort | join(" ")' followed)"
exits 0 'link_down +link down: .*"spine0" port 3.*: no signal' unprivileged events --node leaf2:3
exits 0 '^No events' unprivileged events --node leaf2:4 --kind link
exits 0 'did you mean link_down' unprivileged events --kind link_dwon
exits 0 '"h9" has left' unprivileged events --node h9 --since 1h
exits 0 '^No events' unprivileged events --until yesterday
same 'the last event' 1 "$(unprivileged events -n 1 --json | jq length)"
exits 1 '"h9" .* has left the fabric' unprivileged path h1 h9

finds 'link_lost leaf2:3
link_lost leaf4:2' unprivileged doctor
exits 1 '^0 errors and 1 warning in' unprivileged doctor
finds 'missing h9 leaf4:2
missing leaf2:3' unprivileged diff "$start"
exits 1 'does not reach back' unprivileged diff yesterday

broken=$(date +%FT%T.%3N)
weft-sim ctl mend leaf2 3
weft-sim ctl power h9 on
eventually links_are 48
finds '' unprivileged diff "$start"
finds 'extra h9 leaf4:2
extra leaf2:3' unprivileged diff "$broken" "$(date +%FT%T.%3N)"

# A switch is one finding, not one for each of its cables.
weft-sim ctl power spine3 off
eventually links_are 40
finds "switch_lost spine3 $(echo spine3:{1..8})" unprivileged doctor
weft-sim ctl power spine3 on
eventually links_are 48
weft-sim ctl power leaf6 off
eventually links_are 42
exits 1 '^error +the switch "leaf6" .* and with it "h12" and "h13"' unprivileged doctor
weft-sim ctl power leaf6 on
eventually links_are 48

weft reload >/dev/null
eventually prints ' reload' unprivileged events --kind reload

weft drain spine1 >/dev/null
finds 'drained spine1' unprivileged doctor
exits 0 '^note +"spine1" is drained' scanning doctor
weft-sim ctl power spine1 off
eventually links_are 40
exits 0 '^note +the switch "spine1" .* has been gone' unprivileged doctor
weft-sim ctl power spine1 on
eventually links_are 48
weft undrain spine1 >/dev/null

weft-sim ctl clone h7 h3
eventually prints '^duplicate_guid leaf3:2$' findings unprivileged doctor
same 'errors in a scan' duplicate_guid "$(scanning doctor --json | jq -r '.findings[] | select(.severity == "error").kind')"

# It was off a while ago too, but came back from that.
weft-sim ctl silence spine3 on
same 'a silent switch' 1 "$(findings scanning doctor -t 400 | grep -cE '^(node_silent|switch_lost)')"
weft-sim ctl silence spine3 off

# The history outlasts the daemon.
kill "$weftd"
wait "$weftd"
exits 0 'stopped' unprivileged events
exits 1 'extra' unprivileged diff "$broken" "$start"

# Two hosts on one cable have no routes, but they count.
exits 0 '^Fabric: +0 switches, 2 host ports' weft route pair
