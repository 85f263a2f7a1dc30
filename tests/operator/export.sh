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

# Many hosts are drawn as one box for each switch.
weft-sim gen ft2 3 2 30 2 >fabric.topo
weft export dot fabric.topo | dot -Tsvg >fabric.svg
same 'the boxes' 8 "$(grep -c 'class="node"' fabric.svg)"
same 'the labels' '30 host ports h30 to h59' "$(sed -nE 's/.*>([^<]+)<.text>/\1/p' fabric.svg | grep -B 1 -A 1 -x h30 | xargs)"
