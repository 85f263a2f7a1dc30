# Nodes that have link and answer nothing: each is reported with its path, and the rest is shown.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

# reports PATTERN...: the last command's standard error has a line for each, and no other.
reports() {
	local pattern
	for pattern; do
		prints "$pattern" cat "$scratch/stderr"
	done
	same "the lines of $(cat "$scratch/stderr")" $# "$(wc -l <"$scratch/stderr")"
}

near='leaf1.* port 3 has link.*route 0,1,3\) does not answer'
far='"leaf2".* port 2 has link.*route 0,1,10,2,2\) does not answer'

serve "$mixed" --training 0
weft-sim ctl pull spine1 3
on admin weftd --once 2>"$scratch/log"
weft-sim ctl silence "node1 mlx5_0" on
weft-sim ctl silence old on

json_is '[1,2,5,8]' 'map(.ports[0].lid)' ibhosts -t 500
reports "$near" "$far"
json_is '[[3,"Active",null]]' 'map(select(.port == 3) | [.port, .state, .peer])' iblinkinfo -t 500 -D 0,1
reports "$near"
json_is '[8,0]' '[.nodes_checked, .failures]' ibqueryerrors --skip-sl -t 500
reports "$near" "$far"
json_is '[4,6]' '.entries | map(select(.destination == null).lid)' ibroute -t 500 10
reports 'LID 4, .*leaf1.* port 3, does not answer' 'LID 6, .*leaf1.* port 10, does not answer'
json_is '[false,[1,10,12,11]]' '[.reachable, [.hops[].lid]]' ibtracert -t 500 1 6
reports 'no answer from route 0,1,10,2,2, behind "leaf2".* port 2'
both_fail ibtracert -t 200 1 6

# The manager has gone, so its SA is silent too, and GUIDs are found by a scan.
weft-sim ctl silence "node1 mlx5_0" off
weft-sim ctl silence old off
means exactly "ibroute 11" ibroute -t 500 -G 0x2c90300002000

# A silent switch hides what is behind it. That makes the scan long enough to show its progress.
weft-sim ctl silence leaf2 on
on admin script -qec 'weft ibswitches' /dev/null </dev/null >"$scratch/terminal"
prints 'Scanning the fabric: [0-9]+ nodes' cat "$scratch/terminal"
json_is '[10,12]' 'map(.ports[0].lid)' ibswitches
reports '"spine1".* port 2 has link.*route 0,1,10,2\) does not answer'

# A node whose LID has no route answers the scan, but its counters cannot be read.
weft-sim ctl silence leaf2 off
on admin weft ibportstate -D 0,1,3 1 lid 99 >/dev/null
json_is 1 '.failures' ibqueryerrors --skip-sl -t 200
reports 'cannot read the counters of "node1 mlx5_0".*LID 99 \(route 0,1,3\)'
