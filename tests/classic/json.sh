# --json of every classic tool, under weftd. The expected values are those of mixed.topo.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

check_topology() {
	json_is '[["ca",6],["router",1],["switch",3]]' 'group_by(.type) | map([.[0].type, length])' \
		ibnetdiscover
	json_is '[11,10,12]' 'sort_by(.name | ascii_downcase) | map(.ports[0].lid)' ibswitches
	json_is 9 length ibnodes
	json_is '["gateway"]' 'map(.name)' ibnetdiscover -R
	json_is '["0x0002c90300000600",2,713,51257]' '.[] | [.guid, .num_ports, .vendor_id, .device_id]' \
		ibrouters
	json_is '[[1,2,"FDR",10,2],[2,3,"FDR10",11,1]]' \
		'.[] | select(.name == "storage mlx4_0").ports | map([.port, .lid, .speed, .peer.lid, .peer.port])' \
		ibhosts
	json_is '[[3,"Down","Polling",null],[4,"Down","Polling",null]]' \
		'map([.port, .state, .phys_state, .peer])' iblinkinfo --down -G spine1
	json_is '[[4,"NDR",400]]' 'map([.width, .speed, .gbps])' iblinkinfo -G 0x2c90300000401
}

check_local_ports() {
	host=storage
	json_is '[["mlx5_0","0x0002c90300000200",[2,3]]]' 'map([.device, .guid, [.ports[].lid]])' ibstat
	json_is '[[2,3,1,"ACTIVE"]]' 'map([.port, .lid, .sm_lid, .state])' ibstatus mlx5_0:2
	json_is '[1,"0x0002c90300000101",7,"master"]' '[.lid, .guid, .priority, .state]' sminfo
	host="admin"
}

check_counters() {
	weft-sim ctl count leaf2 1 symbol-errors 5
	weft-sim ctl count leaf2 2 symbol-errors 6
	weft-sim ctl count spine1 4 xmit-data 123456789012345
	json_is '[[1,5],[2,6]]' 'map([.port, .counters.symbol_errors])' perfquery 11 1-2
	json_is '[[255,11]]' 'map([.port, .counters.symbol_errors])' perfquery -a 11
	json_is $((123456789012345 * 4)) '.[0].counters.xmit_bytes' perfquery -x 12 4
	json_is '[["leaf2",1,"storage mlx4_0",5],["leaf2",2,"old qib0",6]]' \
		'.ports | map(select(.counters.symbol_errors) | [.node.name, .port, .peer.name, .counters.symbol_errors])' \
		ibqueryerrors
	json_is '[10,0]' '[.nodes_checked, .failures]' ibqueryerrors
}

check_routes() {
	json_is '[true,[[1,null,1],[10,1,10],[12,1,2],[11,8,2],[6,1,null]]]' \
		'[.reachable, (.hops | map([.lid, .in_port, .out_port]))]' ibtracert 1 6
	json_is '[false,true,[1,10]]' '[.reachable, (.fault | test("no route for LID 99")), [.hops[].lid]]' \
		ibtracert 1 99
	json_is '["leaf2",[[6,2,"old qib0"],[7,3,"gateway"]]]' \
		'[.switch.name, (.entries | map([.lid, .port, .destination.name]))]' ibroute 11 6 7
	json_is '[]' .entries ibroute -M 11
}

check_port_states() {
	json_is '["Active","FDR10","FDR10","storage mlx4_0",2]' \
		'[.state, .speed, .supported.speed, .peer.name, .peer.port]' ibportstate 11 1
	json_is '"Disabled"' .phys_state ibportstate 11 5 disable
	json_is '"Polling"' .phys_state ibportstate 11 5 enable
}

serve "$mixed" --training 0
weft-sim ctl pull spine1 3
start_weftd -p 7
check_topology
check_local_ports
check_counters
check_routes
check_port_states
json_is '[6,null,2,0]' '[.lid, .host, .sent, .received]' ibping -f -c 2 -t 20 6
background weft-sim exec --host old -- weft ibping -S
eventually prints ' 1 received' on admin weft ibping -c 1 -t 100 6
json_is '[true,5,5]' "[(.host | startswith(\"$(uname -n)\")), .sent, .received]" ibping -f -c 5 6

# A failure leaves standard output to the JSON, of which there is none.
for command in "perfquery -t 20 99 1" "ibroute 2" "ibstat mlx9_9" "ibstatus mlx9_9" "sminfo -t 20 2" \
	"ibportstate 11 44" "ibnetdiscover -C mlx9_9"; do
	# shellcheck disable=SC2086
	same "$command --json" "exit status 255" "$(outcome exactly weft $command --json)"
done
