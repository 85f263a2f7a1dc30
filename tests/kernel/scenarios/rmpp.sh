# Large SA tables arrive whole through the kernel's RMPP, also with loss
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

# records KIND QUERY...: how many the stock saquery gets on h127.
records() {
	saquery -C h127 -t 60000 "${@:2}" | grep -c "$1 dump"
}

# Each of 128 adapters and 80 switches has a path to each. That is 13,845 segments.
has_all_paths() {
	same 'the paths' $((208 * 208)) "$(records PathRecord -p)"
}

has_all_nodes() {
	same 'the nodes' 208 "$(records NodeRecord NR)"
}

serve 'ft3 8' h0 h127
start_manager h0
converges h0

has_all_nodes
same 'the links' 768 "$(records LinkRecord LR)"
has_all_paths
ok 'tables of up to 43,264 records arrive whole'

readers=()
for ((i = 0; i < 6; i++)); do
	has_all_nodes &
	readers+=($!)
done
for reader in "${readers[@]}"; do
	wait "$reader"
done
ok 'six readers at once get whole tables'

# Only the segments can be lost: saquery does not repeat its request within the timeout.
weft-sim ctl clear
weft-sim ctl set loss 1%
lost_a_segment() {
	saquery -C h127 -t 10000 NR >"$scratch/nodes" || return
	same 'the nodes' 208 "$(grep -c 'NodeRecord dump' "$scratch/nodes")"
	prints '^lost' weft-sim ctl refusals
}
for ((i = 0; i < 5; i++)); do
	eventually lost_a_segment
done
weft-sim ctl set loss 0
ok 'tables arrive whole with 1% of packets lost'
converges h0

weft-sim ctl power h64 off
eventually prints '^207$' records NodeRecord NR
control 'a table that lacks one node is noticed' has_all_nodes
