#!/bin/bash
# A ring on ibsim: OpenSM's minhop leaves a credit loop, while its lash and weftd do not.
# shellcheck source=../ibsim/lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

# ring_under ENGINE FLAG...
ring_under() {
	start_ibsim torus 6 1 1 1
	start_opensm h0 -R "$@"
	eventually grep -q 'SUBNET UP' "$opensm_log"
	prints "$1 tables configured" cat "$opensm_log"
}

# Each finding with its number of cables, and all that is not checked. On ibsim, ports support more
# than they have enabled.
summary() {
	{ on h1 weft doctor --live --json || true; } | jq -c '.not_checked[],
		(.findings[] | select(.kind != "not_enabled") | [.kind, (.cables | unique | length)])'
}

ring_under minhop
exits 1 '^error +routes between hosts form a credit loop over 6 cables' on h1 weft doctor
same 'findings' '["credit_loop",6]' "$(summary)"
finish

# The same shortest paths, made safe by lanes.
ring_under lash -Q
same 'findings under lash' '' "$(summary)"

# A counter at its limit cannot rise, so it must not pass for a quiet one.
echo "PerformanceSet \"$(node_id h3)\"[1] PortCounters.SymbolErrorCounter=65535" >&"$console"
eventually prints '^warning +"h3" port 1, .* so many symbol_errors that it can count no further' on h1 weft doctor
finish

start_ibsim torus 6 1 1 1
start_weftd h0
converges
exits 0 '^No problems' on h1 weft doctor --live
same 'findings under weftd' '' "$(summary)"
