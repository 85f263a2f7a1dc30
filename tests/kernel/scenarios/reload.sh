# No first join is refused when a reload adds a partition
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

hosts=(h5 h10 h15)

no_join_failed() {
	! dmesg | grep 'multicast join failed'
}

serve 'ft3 4 --service 1ms' h0 "${hosts[@]}"
add_hosts "${hosts[@]}"
echo 'Default=0x7fff, ipoib : ALL=full;' >"$scratch/partitions"
start_manager h0 -P "$scratch/partitions"
converges h0
eventually reach h5 h15
dmesg -c >/dev/null

for ((key = 1; key <= 20; key++)); do
	for node in "${hosts[@]}"; do
		add_child "$node" $key
	done
	echo "p$key=$key, ipoib : ALL=full;" >>"$scratch/partitions"
	kill -HUP "${pid_of[h0]}"
	for node in "${hosts[@]}"; do
		eventually has_carrier "$node" p$key
	done
done
eventually reach h5 h15 20
if with_weft; then
	no_join_failed
	ok 'of 60 interfaces that waited for their partitions, none had a join refused'
else
	ok "60 interfaces joined, after $(dmesg | grep -c 'multicast join failed') refusals"
fi

# Without the flag ipoib there is no broadcast group to join.
add_child h5 21
echo 'p21=21 : ALL=full;' >>"$scratch/partitions"
kill -HUP "${pid_of[h0]}"
eventually prints 'p21: multicast join failed' dmesg
control 'a join that is refused is seen' no_join_failed
