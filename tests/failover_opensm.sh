# The migration from OpenSM on weft-sim, which unlike ibsim carries the SA's tables whole.
# shellcheck shell=bash source=sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

# members: each group's MGID and MLID with each member, as a trusted client hears from the master.
members() {
	on h1 saquery --smkey 1 MCMR |
		sed -nE 's/^\s*(MGID|PortGid|mlid)\.+//p' | paste - - - | sort
}

has_copied_members() {
	[ "$(weft sql 'SELECT count(*) FROM multicast_members' | tail -n 1 | tr -d ' ')" = "$1" ]
}

links() {
	on h1 ibnetdiscover -p | sort
}

serve ft2 3 2 4 --linux-hosts
start_opensm
opensm=$!
opensm_converges
eventually prints '^settled_hosts 12$' weft-sim ctl status
first_members=$(members) first_links=$(links)
same 'the number of memberships' 48 "$(wc -l <<<"$first_members")"

background weft-sim exec --host h7 -- weftd 2>"$scratch/weftd.log"
eventually prints "Standby: +copy of the master's state" weft status
eventually has_copied_members 48
lacks Warning weft status || fail "$(weft status)"

weft priority 14
weft status --wait 120
eventually grep -q 'Entering STANDBY' "$opensm_log"
kill -KILL "$opensm"
wait "$opensm" 2>/dev/null || true
eventually weft-sim ctl check
same 'the list of members' "$first_members" "$(members)"
same 'the list of links and LIDs' "$first_links" "$(links)"
no_violations
