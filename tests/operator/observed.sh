#!/bin/bash
# path, diff, top and the exports, asked of an observer beside OpenSM by a user without a device.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

weft-sim gen rail 1 2 3 2 >fabric.topo
guids_of() {
	weft export json fabric.topo |
		jq -r --arg host "$1 " '[.nodes[] | select(.name | startswith($host)).end_ports[0].guid] | join(", ")'
}
cat >partitions <<-END
	Default=0x7fff: ALL=limited, SELF=full, $(guids_of h0 | sed 's/,/=full,/')=full;
	team=0x20, defmember=full: $(guids_of h1), $(guids_of h2);
END
serve fabric.topo
start_opensm -P partitions
started=$(date +%s)
start_weftd --observe -F weftd.conf --sweep 1
eventually weft path h0 h1

one_pair=('h0 mlx5_0' 'h1 mlx5_1')
hops='[.forward, .reverse | .hops[] | "\(.node):\(.port)"]'
same 'the route' "$(scanning path --live --json "${one_pair[@]}" | jq "$hops")" \
	"$(unprivileged path --json "${one_pair[@]}" | jq "$hops")"
exits 0 '^SL +unknown to an observer' unprivileged path "${one_pair[@]}"
read_at=$(sed -n 's/.*read these routes from the switches at \(.*\);.*/\1/p' output | grep .)
read_at=$(date +%s -d "$read_at")
((started <= read_at && read_at <= $(date +%s))) || fail "the tables were not read at $read_at"
lacks observer scanning path --live "${one_pair[@]}"

exits 0 '^2 of 2 pairs can talk' unprivileged path h1 h2
same 'the lines about the reading' 1 "$(grep -c 'read these routes' output)"
prints '^Warning: for 2 pairs, .*0x7fff and 0x7fff, cannot talk.*0x0020 the flag indx0' cat output
lacks 'index 0' unprivileged path h0 h1

for format in slurm dot csv hosts; do
	unprivileged export $format >exported 2>warnings
	same "the export as $format" "$(scanning export --live $format)" "$(cat exported warnings)"
done
same 'the links in JSON' "$(scanning export --live json | jq .links)" "$(unprivileged export json | jq .links)"

eventually status_has '.perfmgr.passes >= 2'
weft-sim ctl count leaf0-1 2 symbol-errors 500
eventually prints '500 errors .*leaf0-1 port 2.*symbol_errors 500' unprivileged top

unprivileged export csv >plan.csv
exits 0 '^No differences' unprivileged diff plan.csv
whole=$(date +%FT%T.%3N)
weft-sim ctl pull leaf0-0 3
weft-sim ctl pull leaf0-1 3
for before in plan.csv "$whole"; do
	eventually prints '^missing +the host "h2", with its 2 adapters' unprivileged diff "$before"
done
exits 1 '"h2" has left the fabric' unprivileged path h1 h2
exits 0 'link_down.*"h2 mlx5_0"' unprivileged events --node h2
prints 'link_down.*"h2 mlx5_1"' cat output
no_violations
