# Every classic tool against the stock one, on weft-sim: first with no manager, then under OpenSM.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

leaf1=0x2c90300001000 leaf2=0x2c90300002000 spine=0x2c90300003000 storage2=0x2c90300000202
map=$scratch/map

compare_topology() {
	agree topology ibnetdiscover
	agree topology ibnetdiscover -f
	agree topology ibnetdiscover --node-name-map "$map"
	agree grouped_topology ibnetdiscover -g
	for flag in -p -l -H -S -R; do
		agree lines ibnetdiscover $flag
	done
	for tool in ibhosts ibswitches ibrouters ibnodes; do
		agree lines $tool
	done
	for flags in "" -d -p --switches-only --cas-only "-D 0,1,10" "--node-name-map $map"; do
		# shellcheck disable=SC2086
		agree nodes iblinkinfo $flags
	done
	agree lines iblinkinfo -l
	agree lines iblinkinfo -l -d
}

compare_local_ports() {
	for host in storage gateway spine1 old; do
		for flags in "" -l -s -p mlx5_0; do
			# shellcheck disable=SC2086
			agree exactly ibstat $flags
		done
		agree exactly ibstatus
	done
	host=storage
	agree exactly ibstat mlx5_0 2
	agree exactly ibstatus mlx5_0:2 mlx5_0:3
	agree exactly ibstatus mlx9_9
	agree topology ibnetdiscover -C mlx5_0 -P 2 -t 2000
	agree traffic perfquery -P 2
	both_fail ibstat mlx9_9
	both_fail ibstat mlx5_0 3
	both_fail iblinkinfo -C mlx9_9
	both_fail ibnetdiscover -C mlx9_9
	host="admin"
}

compare_routes() {
	local flags pair
	for flags in 10 "-a 10" "-n 11" "-a -n 12 3 5" "-D 0,1 2 4" "-G $spine 11" "12 20 30" \
		"--node-name-map $map 11" "-M 10" "-M -n 10" "-M -a 12 0xc000 0xc021" 2 "-t 50 99"; do
		# shellcheck disable=SC2086
		agree exactly ibroute $flags
	done
	for pair in "1 8" "8 2" "-n 7 10" "10 11" "1 1" "4 1" "3 2" "11 11" "-t 50 1 99" \
		"-G $leaf1 $storage2" "--node-name-map $map 2 3" "-m 0xc000 4 8" "-n -m 0xc000 4 8" \
		"-m 0xc000 10 8" "-m 0xc100 4 8" "--ports-file $scratch/pairs"; do
		# shellcheck disable=SC2086
		agree exactly ibtracert $pair
	done
}

inject_errors() {
	weft-sim ctl count leaf2 1 symbol-errors 5
	weft-sim ctl count leaf2 1 xmit-wait 5000000000
	weft-sim ctl count leaf2 2 rcv-errors 70000
	weft-sim ctl count leaf2 2 rcv-relay-errors 9
	weft-sim ctl count storage 2 link-downed 2
	weft-sim ctl count gateway 1 vl15-dropped 2
	# No cable, so its traffic counters stand still and can be compared too.
	weft-sim ctl count spine1 4 xmit-data 123456789012345
	weft-sim ctl count spine1 4 rcv-data 300
	weft-sim ctl count spine1 4 rcv-packets 1234567
	weft-sim ctl count spine1 4 buffer-overruns 3
}

compare_counters() {
	local flags
	for flags in "" -a "11 1" "-x 11 1" "11 2" "-a 11" "-x -a 11" "-l -a 12" "10" "11 1-3" \
		"-a 11 1,2" "-x -a 11 1-2" "-G $storage2 2" "-a 4" "2 255" "11 9" "-t 50 99 1" "-X 10 1"; do
		# shellcheck disable=SC2086
		agree traffic perfquery $flags
	done
	agree exactly perfquery 12 4
	agree exactly perfquery -x 12 4
	for flags in "" -r --data --counters "-c -s PortXmitWait,VL15Dropped" --switch \
		"--ca --router" "-G $storage2" "-G $leaf2 -r" "-D 0,1" --skip-sl \
		"--threshold-file $scratch/thresholds" "--node-name-map $map"; do
		# shellcheck disable=SC2086
		agree nodes_and_traffic ibqueryerrors $flags
	done
	same "the units of traffic" "$(on admin ibqueryerrors --counters -G $spine | grep 'port 4:')" \
		"$(on admin weft ibqueryerrors --counters -G $spine | grep 'port 4:')"
}

# after_reset COMMAND...: what is left of the counters.
after_reset() {
	on admin ibqueryerrors -k -K >/dev/null || true
	inject_errors
	outcome nodes_and_traffic "$@"
	outcome nodes_and_traffic ibqueryerrors
	outcome exactly perfquery 12 4
	outcome exactly perfquery -x 12 4
}

compare_resets() {
	local command
	for command in "perfquery -r 12 4" "perfquery -R -x 12 4" "perfquery -R 12 4 0x0fff" \
		"perfquery -R -a 12" "ibqueryerrors -k" "ibqueryerrors -K"; do
		# shellcheck disable=SC2086
		same "$command" "$(after_reset $command)" "$(after_reset weft $command)"
	done
}

compare_ping() {
	local server
	for server in "ibping" "weft ibping"; do
		# shellcheck disable=SC2086
		background weft-sim exec --host old -- $server -S
		eventually prints ' 1 received' on admin weft ibping -c 1 -t 100 6
		agree times ibping -f -c 20 6
		prints ' 20 received' cat "$scratch/stdout"
		kill $!
		wait $! || true
	done
	background weft-sim exec --host old -- weft ibping -S
	eventually prints ' 1 received' on admin weft ibping -c 1 -t 100 6
	agree times ibping -c 1 -G 0x11750000000501
	agree times ibping -f -c 2 -t 20 4
}

# after_change WEFT-OR-ENV OPERATION...: on a port with no cable, which no manager touches.
after_change() {
	on admin ibportstate 11 5 enable speed 15 width 255 fdr10 1 >/dev/null
	outcome exactly "$1" ibportstate 11 5 "${@:2}"
	outcome exactly smpquery portinfo 11 5
}

compare_port_states() {
	local flags
	for flags in "10 1" "2 1 query" "-D 0,1 11" "-D 0,1 2" "11 1" "11 8" "10 0" "-K 2 0" \
		"-G $spine 1" "11 44" "-t 50 99 1" "11 5 mkeylease 1"; do
		# shellcheck disable=SC2086
		agree exactly ibportstate $flags
	done
	for flags in disable off enable on reset down "speed 1" "width 1 speed 3" "mtu 3 vls 1" \
		"fdr10 0" arm; do
		# shellcheck disable=SC2086
		same "ibportstate $flags" "$(after_change env $flags)" "$(after_change weft $flags)"
	done
}

printf '%s "Leaf Two"\n0x2c90300000200 "store"\n' $leaf2 >"$map"
printf '1 2\n# a comment\n8 4\n' >"$scratch/pairs"
printf 'SymbolErrorCounter=10\n#PortRcvErrors=1\nLinkDownedCounter=1\n' >"$scratch/thresholds"

serve "$mixed" --linux-hosts --training 0
weft-sim ctl pull spine1 3
weft-sim ctl degrade leaf2 2 1xSDR
weft-sim ctl degrade leaf2 8 4xDDR
weft-sim ctl degrade spine1 1 4xFDR
weft-sim ctl degrade $leaf1 3 2xHDR
compare_topology
weft-sim ctl degrade leaf2 1 4xQDR
agree nodes iblinkinfo
agree exactly iblinkinfo -D 0,1,10,2
weft-sim ctl degrade leaf2 1 12xXDR

start_opensm -R minhop
eventually prints '3 valid mlids' on admin ibroute -M 11
eventually on admin ibtracert -m 0xc000 4 8
compare_topology
compare_local_ports
for flags in "" 1 "-D 0" "-G 0x2c90300000101" 2; do
	# shellcheck disable=SC2086
	agree traffic sminfo $flags
done
agree exactly iblinkinfo -G $spine
compare_routes
inject_errors
compare_counters
compare_resets
compare_ping
compare_port_states
