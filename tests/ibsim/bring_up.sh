# weftd brings a fabric up, and the stock tools and the database tell the same story of it.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

start_ibsim ft3 4 --stray 2 --shuffle
start_weftd h0 --priority 7
converges

same "the cables" \
	"$(on h3 ibnetdiscover -p | awk '$7 == "-" { print $4, $3, $11, $10 }' | sort)" \
	"$(sql 'SELECT node_guid, port, peer_guid, peer_port FROM ports
		WHERE peer_guid IS NOT NULL AND type = "switch" AND peer NOT LIKE "h%"
		UNION ALL SELECT port_guid, port, peer_guid, peer_port FROM hosts
		UNION ALL SELECT peer_guid, peer_port, port_guid, port FROM hosts' | sort)"
same "the LIDs" \
	"$(on h3 ibnetdiscover -p | awk '{ print $4, $2 }' | sort -u)" \
	"$(sql 'SELECT port_guid, lid FROM hosts UNION SELECT guid, lid FROM switches' | sort)"
same "the count of Active ports" \
	"$(on h3 iblinkinfo -l | grep -c 'Active/  *LinkUp')" \
	"$(sql 'SELECT 2 * count(*) FROM links')"
sql_is 0 "SELECT count(*) FROM links WHERE state != 'Active'"

lid() {
	sql "SELECT lid FROM ports WHERE node = '$1' AND lid > 0 LIMIT 1"
}
prints "sm lid $(lid h0) .* priority 7 state 3 SMINFO_MASTER" on h3 sminfo
prints '^To ca .* "h15"' on h3 ibtracert "$(lid h1)" "$(lid h15)"
for switch in $(sql 'SELECT lid FROM switches'); do
	prints "^To switch .* lid $switch-" on h3 ibtracert "$(lid h9)" "$switch"
done
