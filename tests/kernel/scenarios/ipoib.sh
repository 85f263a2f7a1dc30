# IPoIB carries IPv4 and IPv6, and partitions keep tenants apart
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

serve 'ft3 4' h0 h5 h10 h15
add_hosts h0 h5 h10 h15
cat >"$scratch/partitions" <<END
Default=0x7fff, ipoib : ALL=full;
blue=1, ipoib : $(guid_of h0)=full, $(guid_of h5)=limited, $(guid_of h10)=limited;
END
for node in h0 h5 h10 h15; do
	add_child $node 1
done
start_manager h0 -P "$scratch/partitions"
converges h0

for pair in 'h5 h10' 'h10 h15' 'h15 h0'; do
	# shellcheck disable=SC2086 # two words
	eventually reach $pair
done
eventually pings h5 "$(ipv4_of h15)" -s 8000
ok 'hosts in different pods reach each other over IPv4 and IPv6'

eventually reach h5 h0 1
eventually reach h10 h0 1
ok 'limited members of a partition reach its full member'
control 'two limited members cannot talk' reach h5 h10 1
control 'a host outside the partition cannot join it' has_carrier h15 p1
control 'a host outside the partition reaches no member' reach h15 h0 1

sed -i 's/=limited/=full/g' "$scratch/partitions"
kill -HUP "${pid_of[h0]}"
eventually reach h5 h10 1
ok 'they talk once a reload makes them full members'

sed -i "s/, $(guid_of h10)=full//" "$scratch/partitions"
kill -HUP "${pid_of[h0]}"
lacks_key() {
	lacks '^0x[08]001$' cat /sys/class/infiniband/h10/ports/1/pkeys/*
}
eventually lacks_key
eventually reach h5 h0 1
control 'a host that was removed reaches no member' reach h10 h0 1
eventually reach h10 h0
ok 'a reload removes one member and leaves the rest'
converges h0
