#!/bin/bash
# In weft path and weft events, a host's name means all of its adapters.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

# h3 has one adapter without a suffix, and h4's are numbered otherwise.
weft-sim gen rail 1 3 5 1 | sed 's/"h3 mlx5_0"/"h3"/; s/"h4 mlx5_/"h4 ibp/' >rails.topo
serve rails.topo
start_weftd -F weftd.conf

pairs() {
	{ "$@" --json || true; } | jq -r '.paths[] | "\(.from.node)>\(.to.node) \(.problem == null)"' | paste -sd,
}
rails='h1 mlx5_0>h2 mlx5_0 true,h1 mlx5_1>h2 mlx5_1 true,h1 mlx5_2>h2 mlx5_2 true'
same 'rail by rail' "$rails" "$(pairs weft path h1 h2)"
same 'rail by rail in a scan' "$rails" "$(pairs scanning path --live h1 h2)"
same 'with a port' "$rails" "$(pairs weft path h1:1 h2:1)"
same 'other names' "${rails//h2 mlx5_/h4 ibp}" "$(pairs weft path h1 h4)"
same 'a bare name' "${rails//h2/h3}" "$(pairs weft path h1 h3 | sed 's/>h3 true/>h3 mlx5_0 true/')"
same 'from here' "${rails//h1 mlx5_?/h0 mlx5_0}" "$(pairs weft path h2)"
same 'one pair' '"h1 mlx5_1"' "$(weft path --json 'h1 mlx5_1' 'h2 mlx5_0' | jq .from.node)"
exits 0 '^"h1 mlx5_2" port 1 to "h2 mlx5_2" port 1 +2 hops, 100 Gb/s on every hop$' weft path h1 h2
prints '^3 of 3 pairs can talk' cat output
exits 1 'none of the 3 nodes that "h1" fits has a port 2' weft path h1:2 h2

# The rails after a lost one keep their partners.
weft-sim ctl pull leaf0-1 3
weft-sim ctl pull leaf0-2 4
eventually links_are 16
same 'a lost rail' "${rails/mlx5_1 true/mlx5_1 false}" "$(pairs weft path h1 h2)"
exits 1 'No path: "h2 mlx5_1" has left the fabric' weft path h1 h2
prints '^2 of 3 pairs can talk' cat output
exits 1 '"failed": 1' weft path --json h2 h1
exits 0 '"h2 mlx5_1" has left the fabric, and is left out' weft path 'h1 mlx5_0' h2

exits 0 'link_down.*"h2 mlx5_1"' weft events --node h2
exits 0 'link_down.*"h2 mlx5_1"' weft events --node h2:1
exits 0 'link_down.*"h3 mlx5_2"' weft events --node h3
exits 0 '^No events' weft events --node 'h2 mlx5_0' --kind link_down

weft-sim ctl pull leaf0-0 3
weft-sim ctl pull leaf0-2 3
eventually links_are 14
exits 1 '"h2" has left the fabric' weft path h1 h2

# Adapters of one name may be in two machines.
weft-sim ctl describe 'h1 mlx5_1' 'h1 mlx5_0'
eventually prints '"h1" fits 3 nodes' weft path h1 h4
