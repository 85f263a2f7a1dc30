# IPoIB keeps its paths when the subnet prefix changes and changes back
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

# restart_with PREFIX
restart_with() {
	stop_manager h0
	start_manager h0 --subnet_prefix "0x${1}000000000000"
	converges h0
	eventually prints "^$1:" port_file h5 gids/0
	eventually ping_goes_on
}

# answers_with ASKED EXPECTED: the prefixes of the source GID in a path query and in its reply.
answers_with() {
	prints "sgid\.+$2::" saquery -C h5 --sgid-to-dgid "$1::$h5-fe80::$h15"
}

serve 'ft3 4' h0 h5 h15
add_hosts h5 h15
h5=$(port_file h5 gids/0 | cut -d : -f 5-) h15=$(port_file h15 gids/0 | cut -d : -f 5-)
start_manager h0
converges h0
eventually reach h5 h15
# ARP would teach the hosts GIDs with the other prefix, which rightly have no path once that is gone.
for node in h5 h15; do
	ip -n $node neighbour show | while read -r address _; do
		ip -n $node neighbour change "$address" dev $node nud permanent
	done
done
start_ping h5 h15

restart_with fec0
answers_with fec0 fec0
answers_with fe80 fe80
control 'the reply does not put the subnet prefix in place of a link-local one' answers_with fe80 fec0
ok 'a path record has the source GID that was asked for'

restart_with fe80
eventually reach h5 h15
! with_weft || same 'the queries that found no path' 0 \
	"$(weft_on h0 status --json | awk '/"no_records"/ { print $2 + 0 }')"
ok 'hosts find their paths at once when the prefix is back'
