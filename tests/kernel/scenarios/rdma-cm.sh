# rdma_cm resolves, connects and joins, and a member sits out a restart of the manager
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

# connects NODE NODE ADDRESS: from the first to the second.
connects() {
	: >"$scratch/server"
	on "$2" cm-client listen "$3" >>"$scratch/server" &
	eventually grep -q listening "$scratch/server"
	on "$1" cm-client connect "$3" >"$scratch/client" || fail "$(cat "$scratch/client")"
	wait $! || fail "$(cat "$scratch/server")"
	prints "^path from $(lid_of "$1") to $(lid_of "$2"), P_Key 0xffff, SL 0, MTU code 5, rate code 16" \
		cat "$scratch/client"
}

# join NODE ADDRESS GROUP: the member's events go to $scratch/members.
join() {
	local before
	before=$(grep -c MULTICAST_JOIN "$scratch/members") || true
	on "$1" cm-client join "${@:2}" >>"$scratch/members" &
	eventually prints "^$((before + 1))$" grep -c 'MULTICAST_JOIN Success' "$scratch/members"
}

members_saw_no_error() {
	same 'what the members saw' 'MULTICAST_JOIN Success' "$(sort -u "$scratch/members")"
}

serve 'ft3 4' h0 h5 h15
add_hosts h5 h15
start_manager h0
converges h0
eventually reach h5 h15

connects h5 h15 "$(ipv4_of h15)"
connects h15 h5 "$(ipv6_of h5)"
ok 'rdma_cm resolves a path and connects, over IPv4 and IPv6'
control 'an address that nobody has is not resolved' on h5 cm-client connect 10.0.0.99

: >"$scratch/members"
join h5 "$(ipv4_of h5)" 239.1.2.3
join h15 "$(ipv6_of h15)" ff05::123
prints 'ff12:4001:ffff::f01:203' saquery -C h0 -g
ok 'rdma_cm joins IPv4 and IPv6 groups'

if with_weft; then
	for signal in TERM KILL; do
		eventually prints '^1$' weft_on h0 sql -H \
			"SELECT count(*) FROM multicast_members WHERE mgid LIKE '%::123'"
		stop_manager h0 $signal
		start_manager h0
		converges h0
		eventually reach h5 h15
		members_saw_no_error
		prints "PortGid.*fe80::200:0:10:" saquery -C h0 --smkey 1 --mgid ff12:4001:ffff::f01:203 MCMR
		ok "members see no error and stay in their groups when weftd restarts after SIG$signal"
	done
fi

# A manager that does not know the members has to ask for them.
stop_manager h0
rm -r "$scratch/h0.state"
start_manager h0
eventually grep -q 'MULTICAST_ERROR Network dropped' "$scratch/members"
control 'a manager that has lost its state makes members see an error' members_saw_no_error
converges h0
eventually reach h5 h15
