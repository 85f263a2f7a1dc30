#!/bin/bash
# Seven faults planted under weftd: doctor and diff find each, and blame nothing else.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

serve ft2 8 4 2
start_weftd -F weftd.conf
eventually status_has '.perfmgr.passes >= 2'
unprivileged export csv >plan.csv
scanning ibnetdiscover >healthy.topo
healthy=$(date +%FT%T.%3N)

for how in unprivileged scanning; do
	exits 0 '^No problems in 12 switches, 16 adapters and 48 links' "$how" doctor
	finds '' "$how" doctor
done
exits 0 '^Not checked: the forwarding' unprivileged doctor
same 'what a scan leaves out' '[]' "$(scanning doctor --json | jq -c .not_checked)"
for before in plan.csv healthy.topo "$healthy"; do
	exits 0 '^No differences .* in 48 cables' unprivileged diff "$before"
done

weft-sim ctl degrade leaf1 3 1xEDR
weft-sim ctl degrade leaf2 4 4xQDR
weft-sim ctl plug leaf5 3 spine1 6
weft-sim ctl plug leaf5 4 spine0 6
weft-sim ctl describe h13 h12
weft-sim ctl grow leaf3 5 symbol-errors 500
eventually prints '4 differences' weft diff healthy.topo
for _ in 1 2 3 4; do
	eventually links_are 48
	weft-sim ctl pull leaf4 6
	eventually links_are 47
	weft-sim ctl mend leaf4 6
done
eventually links_are 48
weft-sim ctl silence h15 on

# Quarantine has the flapping cable for a while, and then the history does.
blamed() {
	findings "$@" | sed 's/^quarantined/flapping/' | LC_ALL=C sort
}
expected='duplicate_name h12 h12
flapping leaf4:6
link_errors leaf3:5
link_narrow leaf1:3
link_slow leaf2:4
node_silent leaf7:2'
blames_the_planted() {
	blamed "$@" | diff - <(echo "$expected")
}
eventually blames_the_planted unprivileged doctor
blames_the_planted scanning doctor
exits 1 '"leaf1" port 3 to "spine0" port 2 runs at 1x EDR, though both ends have enabled 4x EDR' \
	unprivileged ibdiagnet
prints '^error +"h15", on "leaf7" port 2, does not answer' head -n 1 output
exits 1 '"leaf7" port 2 has link, but the node there does not answer; it was "h15"' scanning doctor
same 'findings without advice' 0 "$(weft doctor --json | jq '[.findings[] | select(.advice == null)] | length')"

expected='renamed h12
slower leaf1:3
slower leaf2:4
swapped leaf5:3 leaf5:4'
for before in healthy.topo "$healthy"; do
	finds "$expected" unprivileged diff "$before"
done
finds "${expected#*$'\n'}" unprivileged diff plan.csv
exits 1 'swap the plugs in "leaf5" port 3 and "leaf5" port 4' unprivileged diff plan.csv
exits 1 'missing +"leaf7" port 2 to "h15" port 1.*has link, but nothing answers' \
	scanning diff --live plan.csv

# The paths through the narrow and the noisy cable.
crossing() {
	local host
	for host in h{0..11}; do
		unprivileged path "$1" "$host"
	done
}
# Routes keep away from the narrow one for as long as there is another.
for port in 4 5 6; do
	weft-sim ctl pull leaf1 $port
done
eventually prints 'Rate +25 Gb/s, limited by "(leaf1" port 3|spine0" port 2) ->' crossing h2
prints '"leaf3" port 5 .* 4x EDR +symbol_errors [0-9]+' crossing h6
no_violations
