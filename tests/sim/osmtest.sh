#!/bin/bash
# OpenSM's own test of its SA, and OpenSM with its harder options on harder fabrics.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cd "$scratch"
serve ft2 2 2 3
start_opensm
for flow in c v s m; do
	exits 0 'OSMTEST: TEST .* PASS' on h3 osmtest -f "$flow" -l "$scratch/osmtest.log"
done
no_violations
finish

# comes_up FABRIC OPENSM_FLAG...
comes_up() {
	local words
	read -ra words <<<"$1"
	serve "${words[@]}"
	start_opensm "${@:2}"
	opensm_converges
	finish
}

echo 'Default=0x7fff,ipoib: ALL, SELF=full; other=0x5: ALL=full;' >partitions.conf
comes_up pair
comes_up 'ft2 4 2 2' --lmc 2 --qos -P partitions.conf
comes_up 'ft2 4 2 2 --rate 4xFDR10'
comes_up 'ft2 4 2 2 --rate 4xNDR --latency 1us --service 20us --vl15-queue 4'
for seed in 1 2 3; do
	comes_up "ft2 6 1 3 --mixed --seed $seed" --qos
done
