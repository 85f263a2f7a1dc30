#!/bin/bash
# Every format of weft export, judged by another program or by its grammar.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

# Whether standard input follows the grammar of topology.conf(5): each switch defined once, with
# either hosts or switches that are defined.
is_topology_conf() {
	local item='[A-Za-z0-9_.-]+(\[[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*\])?' line name defined=' '
	while read -r line; do
		[[ $line =~ ^(#.*)?$ ]] && continue
		[[ $line =~ ^SwitchName=([A-Za-z0-9_.-]+)\ (Nodes|Switches)=$item(,$item)*$ ]] || fail "bad line: $line"
		[[ $defined != *" ${BASH_REMATCH[1]} "* ]] || fail "defined twice: $line"
		defined+="${BASH_REMATCH[1]} "
		for name in $(sed -n 's/.* Switches=//p' <<<"$line" | expand_ranges); do
			[[ $defined == *" $name "* ]] || fail "$name is not defined: $line"
		done
	done
}

expand_ranges() {
	grep -oE '[^,[]+(\[[^]]*\])?' | awk -F '[][,]' '
		NF == 1
		{ for (i = 2; i < NF; i++) {
			n = split($i, ends, "-")
			for (k = ends[1] + 0; k <= ends[n] + 0; k++) printf "%s%0" length(ends[1]) "d\n", $1, k
		} }' || true
}

for shape in 'ft3 4' 'ft2 4 2 3 --stray 2' 'rail 2 4 3 2' 'torus 3 3 1 2' 'star 3'; do
	# shellcheck disable=SC2086
	weft-sim gen $shape >fabric.topo
	weft export slurm fabric.topo >topology.conf
	is_topology_conf <topology.conf
	hosts=$(sed -nE 's/^Ca.*# "([^ "]+).*/\1/p' fabric.topo | sort -u)
	same "Slurm's hosts in $shape" "$hosts" "$(sed -n 's/.* Nodes=//p' topology.conf | expand_ranges | sort)"
	same "the host file of $shape" "$hosts" "$(weft export hosts fabric.topo | sort)"
	same "links in $shape" "$(($(grep -c '^\[' fabric.topo) / 2))" "$(weft export json fabric.topo | jq '.links | length')"
	same "nodes drawn of $shape" "$(grep -cE '^(Ca|Switch)' fabric.topo)" \
		"$(weft export dot fabric.topo | dot -Tsvg | grep -c 'class="node"')"
	weft export csv fabric.topo >plan.csv
	exits 0 '^No differences' weft diff plan.csv fabric.topo
done

weft-sim gen ft2 3 2 2 --shuffle >fabric.topo
same 'leaves in the order of ranks' 3 "$(weft export hosts fabric.topo | awk '{ print int(substr($1, 2) / 2) }' | uniq | wc -l)"

# Names that each format would otherwise act on.
weft-sim gen ft2 2 2 2 | sed 's/"leaf0"/"=HYPERLINK(1),x"/; s/"leaf1"/"a\\N <b>\&lt; Nodes=ALL #"/; s/"h1"/"h[0-9]"/' >fabric.topo
weft export slurm fabric.topo 2>warnings | is_topology_conf
prints 'left out 1 adapter' cat warnings
weft export dot fabric.topo | dot -Tsvg | grep -F '>a\N &lt;b&gt;&amp;lt; Nodes=ALL #<' >/dev/null
weft export csv fabric.topo >plan.csv
prints "^\"'=HYPERLINK\\(1\\),x\",1,h0" cat plan.csv
exits 0 '^No differences' weft diff plan.csv fabric.topo

# Slurm gets each known host once: after a miscabled rail, and while hosts or their leaf are off.
lists_each_host_once() {
	weft export slurm >topology.conf 2>warnings
	is_topology_conf <topology.conf
	same "Slurm's hosts" "$hosts" "$(sed -n 's/.* Nodes=//p' topology.conf | expand_ranges | sort)"
}
weft-sim gen rail 2 4 3 2 >fabric.topo
hosts=$(weft export hosts fabric.topo | sort)
serve fabric.topo
start_weftd
leaves=$(weft export slurm | sed -n 's/.* Nodes=//p')
read -r leaf_a port_a host_a leaf_b port_b host_b < <(weft sql --json \
	"SELECT peer, peer_port, guid FROM hosts WHERE peer IN (SELECT min(peer) FROM hosts UNION SELECT max(peer) FROM hosts) GROUP BY peer HAVING max(peer_port)" |
	jq -r '[.[] | .peer, .peer_port, .guid] | join(" ")')
weft-sim ctl plug "$leaf_a" "$port_a" "$host_b" 1
weft-sim ctl plug "$leaf_b" "$port_b" "$host_a" 1
eventually prints "^$leaf_b\$" weft sql -H "SELECT peer FROM hosts WHERE guid = '$host_a'"
eventually weft-sim ctl check
weft status --wait 120 >/dev/null
lists_each_host_once
same 'the leaves' "$leaves" "$(sed -n 's/.* Nodes=//p' topology.conf)"
for guid in $(weft sql -H "SELECT guid FROM hosts WHERE name LIKE '$(tail -n 1 <<<"$hosts") %'"); do
	weft-sim ctl power "$guid" off
done
eventually prints '^20$' weft sql -H 'SELECT count(*) FROM hosts'
lists_each_host_once
prints 'listed 4 adapters that weftd knows' cat warnings
weft-sim exec -- weft export slurm --live >scanned.conf 2>warnings
same 'the file from a scan' "$(grep -v '^#' topology.conf)" "$(grep -v '^#' scanned.conf)"

# Many hosts are drawn as one box for each switch.
weft-sim gen ft2 3 2 30 2 >fabric.topo
weft export dot fabric.topo | dot -Tsvg >fabric.svg
same 'the boxes' 8 "$(grep -c 'class="node"' fabric.svg)"
same 'the labels' '30 host ports h30 to h59' "$(sed -nE 's/.*>([^<]+)<.text>/\1/p' fabric.svg | grep -B 1 -A 1 -x h30 | xargs)"
