#!/bin/bash
# What weft export tells Slurm's block plugin, Kueue and Volcano. tests/operator/export.sh has the rest.
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"
cd "$scratch" || exit

# The leaves' names sort across the pods.
weft-sim gen ft3 4 | sed -E 's/"leaf([0-9])-([0-9])"/"leaf\2-\1"/' >tree.net
same 'the blocks' 'h[0-1] h[2-3] h[4-5] h[6-7] h[8-9] h[10-11] h[12-13] h[14-15] 2,4,8,16' \
	"$(weft export slurm-block tree.net | sed -n 's/^Block.*=//p' | paste -sd ' ')"
weft export slurm-yaml tree.net >topology.yaml
same 'the tree in both forms' "$(weft export slurm tree.net | sed -nE 's/^SwitchName=(.*) .*=/\1\n/p')" \
	"$(sed '/^- topology: blocks/q' topology.yaml | sed -nE 's/.*: "(.*)"/\1/p')"
same 'the blocks in both forms' "$(weft export slurm-block tree.net | sed -n 's/.* Nodes=//p')" \
	"$(sed '1,/^- topology: blocks/d' topology.yaml | sed -nE 's/ *nodes: "(.*)"/\1/p')"

weft-sim gen ft2 3 2 4 | sed -E 's/"h[1-3]"/"localhost"/' >uneven.net
prints '^BlockSizes=1,' weft export slurm-block uneven.net
same 'the first size in YAML' '      - 4' "$(weft export slurm-yaml uneven.net | sed -n '/block_sizes/{n;p}')"

# Kubernetes takes only some names, and wants each group within one group of the tier above.
long=$(printf 'X%.0s' {1..63})
weft-sim gen ft2 4 2 2 | sed "s/\"leaf0\"/\"-a: b #\$(x)\"/; s/\"leaf1\"/\"${long}1\"/; s/\"leaf2\"/\"${long}2\"/; s/\"h1\"/\"H1\"/" >names.net
weft-sim gen rail 2 4 3 2 >rail.net
weft-sim gen ft3 6 --cut 0.2 --stray 3 >cut.net
weft-sim gen torus 3 3 1 2 >torus.net
for fabric in tree names rail cut torus; do
	weft export kubernetes --json $fabric.net >labels.json
	same "the nodes of $fabric" "$(weft export hosts $fabric.net | tr '[:upper:]' '[:lower:]' | sort)" "$(jq -r 'keys[]' labels.json | sort)"
	jq -e 'all(.[][]; test("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"))' labels.json >/dev/null || fail "a bad label in $fabric"
	jq -r '.[] | [.[]] | range(length - 1) as $i | "\(.[$i]) \(.[$i + 1])"' labels.json | sort -u >parents
	same "groups with two parents in $fabric" '' "$(cut -d ' ' -f 1 parents | uniq -d)"
	same "Kueue's levels in $fabric" "$(jq -r 'first(.[]) | keys | reverse | .[], "kubernetes.io/hostname"' labels.json)" \
		"$(weft export kueue $fabric.net | sed -nE 's/.*nodeLabel: "(.*)"/\1/p')"
	same "Volcano's members in $fabric" \
		"$(jq -r 'to_entries[] | "\(.key) \(first(.value[]))"' labels.json | sort - parents)" \
		"$(weft export volcano $fabric.net | awk -F '"' '/^  name:/ { parent = $2 } /^    +name:/ { print $2, parent }' | sort)"
done
same 'the leaves with odd names' 4 "$(weft export kubernetes --json names.net | jq '[.[] | first(.[])] | unique | length')"
exits 0 '^kubectl label --overwrite node h5 example.org/leaf=leaf0-1 pod=spine1-0$' \
	weft export kubernetes --labels example.org/leaf,pod tree.net
exits 2 '"a b" is no key of a label' weft export kueue --labels 'a b' tree.net

# An operator's name for a host wins, even with the adapter's model in it.
weft-sim gen ft2 2 1 2 | sed 's/"h[01]"/"MT4119 ConnectX5   Mellanox Technologies"/' >makers.net
guid=$(sed -nE 's/^Ca.*"H-([0-9a-f]+)".*ConnectX5.*/0x\1/p' makers.net | head -n 1)
echo "$guid \"alpha7  MT4119 ConnectX5\"" >names.map
exits 0 'Nodes=alpha7$' weft export slurm --node-name-map names.map makers.net
prints 'left out 1 adapter' cat output
