# Cables and hosts come and go, and a restart writes no table and moves no LID.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

lids() {
	sql 'SELECT name, lid FROM hosts UNION SELECT name, lid FROM switches'
}

tables() {
	for switch in $(sql 'SELECT lid FROM switches ORDER BY lid'); do
		on h1 ibroute -n "$switch"
	done
}

start_ibsim ft2 3 2 2
start_weftd h0
daemon=$!
converges
first_lids=$(lids) first_tables=$(tables)

uplink=$(sql "SELECT port FROM ports WHERE node = 'leaf1' AND peer = 'spine0'")
ibsim_does Unlink leaf1 "$uplink"
eventually sql_is 11 'SELECT count(*) FROM links'
converges
for target in $(sql "SELECT lid FROM hosts WHERE name != 'h2'"); do
	prints "^To ca .* lid $target-" on h2 ibtracert "$(sql "SELECT lid FROM hosts WHERE name = 'h2'")" "$target"
done
sql_is 1 "SELECT count(*) FROM events WHERE kind = 'link_down' AND 'leaf1' IN (node, peer)"

ibsim_does ReLink leaf1 "$uplink"
eventually sql_is 12 "SELECT count(*) FROM links WHERE state = 'Active'"
converges
same "the tables after the cable's return" "$first_tables" "$(tables)"

ibsim_does Unlink h5
eventually sql_is 5 'SELECT count(*) FROM hosts'
ibsim_does ReLink h5
eventually sql_is 6 "SELECT count(*) FROM hosts WHERE state = 'Active'"
same "the LIDs after the host's return" "$first_lids" "$(lids)"

kill "$daemon"
wait "$daemon" || fail "weftd exited with $? on SIGTERM"
rerouted=$(sql "SELECT count(*) FROM events WHERE kind = 'rerouted'")
start_weftd h0
converges
same "the LIDs after a restart" "$first_lids" "$(lids)"
same "the tables after a restart" "$first_tables" "$(tables)"
sql_is "$rerouted" "SELECT count(*) FROM events WHERE kind = 'rerouted'"
