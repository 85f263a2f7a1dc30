# A capture of mixed hardware under OpenSM replays so that tools and a standby see no difference.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/capture/lib.bash"

serve ft2 3 2 3 --spare 1 --mixed --seed 3 --linux-hosts
with_guids partitions <<<'Default=0x7fff, ipoib: ALL=full; a=1, ipoib, sl=2: @h1=full, @h2=full, @h7=limited; b=2: @h2=full, @h3=full;'
with_guids qos.conf <<-END
	qos-ulps
	default : 0
	any, target-port-guid @h3 : 1
	any, service-id 0x10603db : 3
	end-qos-ulps
END
printf '%s\n' 'lmc 1' 'sweep_interval 0' 'qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3' \
	'qos_vlarb_low 0:32,1:16,2:8' 'qos_vlarb_high 0:4,3:64' >opensm.conf
opensm_on h5 -P partitions -Q -Y qos.conf -p 5
eventually hosts_are_settled
registers h4 store key 0x0002c90300abcdef
weft-sim ctl count leaf0 2 symbol-errors 70000
weft-sim ctl count h2 1 xmit-discards 17
spare=$(on h0 iblinkinfo -D 0,1 -n 0 | awk '/Down/ { print $2 + 0; exit }')
weft-sim ctl count leaf0 "$spare" xmit-data 5000000000
weft-sim ctl count leaf0 "$spare" rcv-packets 123456

echo 'It only reads.'
sets=$(sent h0 sets) gets=$(sent h0 gets) written=$(count_of smp_sets)
on h0 weft capture --json site.capture >summary
same 'the Sets from its host' "$sets" "$(sent h0 sets)"
same 'the Sets that devices counted' "$written" "$(count_of smp_sets)"
(($(sent h0 gets) >= gets + 1000)) || fail 'its Gets were not counted'
same summary '14 5 0 []' "$(jq -rc '"\(.nodes) \(.switches) \(.unanswered) \(.gaps)"' summary)"
no_violations
on h5 weft capture from-master.capture

# The original's agents go on counting the MADs that they carry, and its master its own work.
unmoving() {
	grep -Ev 'generated on|Port(Unicast)?(Xmit|Rcv)(Data|Pkts):' | sed 's/activity count [0-9]*//'
}

# Runs on a node. What a device refuses is printed too. With one SMP at a time, the order in which
# nodes are found does not depend on which answers first.
stock_tools() {
	local kind lid ports port
	ibnetdiscover -o 1
	iblinkinfo -o 1
	sminfo
	ibnetdiscover -p | awk '$3 > top[$1 " " $2] { top[$1 " " $2] = $3 } END { for (n in top) print n, top[n] }' |
		sort | while read -r kind lid ports; do
		for attribute in nodeinfo nodedesc guidinfo; do
			smpquery $attribute "$lid" 2>&1
		done
		if [ "$kind" = SW ]; then
			ibroute "$lid"
			ibroute -M "$lid"
			smpquery switchinfo "$lid"
			smpquery portinfo "$lid" 0
		fi
		for port in $(printf '%s\n' 1 2 "$ports" | awk -v top="$ports" '$1 <= top'); do
			for attribute in portinfo pkeys sl2vl vlarb; do
				smpquery $attribute "$lid" "$port" 2>&1
			done
			perfquery "$lid" "$port" 2>&1
			perfquery -x "$lid" "$port" 2>&1
		done
	done | sed 's/\[[0-9]*\] //'
}

view() {
	on h0 bash -c "$(declare -f stock_tools); stock_tools" | unmoving
}

# saquery warns of each port that has no width.
sa_query() {
	on h0 saquery --smkey 1 "$@" 2>/dev/null
}

activity() {
	on h0 sminfo | sed 's/.*activity count \([0-9]*\).*/\1/'
}

echo 'The stock tools print the same.'
replay site.capture
view >original
in_replay view >copy
same 'what the stock tools print' "$(cat original)" "$(cat copy)"
lacks 'usage|not supported' cat copy
for evidence in '^LMC:\.+1' '0x8001' '0x0002c90300abcdef' '^SymbolErrorCounter:\.+65535' \
	'^PortXmitDiscards:\.+17' '^0xc000 +x' 'WEIGHT: \|0x20' 'SMINFO_MASTER' '^MtuCap:\.+2048' '^MtuCap:\.+4096'; do
	grep -Eq "$evidence" copy || fail "the comparison did not cover /$evidence/"
done
alike on h0 perfquery "$(lid_of leaf0)" "$spare"
prints 'PortRcvPkts:\.+123456' in_replay on h0 perfquery "$(lid_of leaf0)" "$spare"
for query in NR PIR SWIR LR GIR MCMR IIR -S -s -g -c "NR $(lid_of h2)" "PIR $(lid_of leaf1)/2" \
	"LR $(lid_of leaf0)" "--src-to-dst $(lid_of h0):$(lid_of h3)" "--src-to-dst $(lid_of h7):$(lid_of h6)"; do
	# shellcheck disable=SC2086 # a query is several words
	alike sa_query $query
done
alike on h0 ibtracert "$(lid_of h1)" "$(lid_of h8)"
alike on h0 ibstat
before=$(in_replay activity)
(($(in_replay activity) > before)) || fail "the master's ActCount does not rise"

# preview NODE: what a standby that starts there says. Its process number is then in $standby.
preview() {
	local status=0
	rm -rf "$WEFT_STATE_DIR"
	background weft-sim exec --host "$1" -- weftd 2>>weftd.log
	standby=$!
	eventually prints '^Takeover:' weft status
	weft takeover --dry-run >preview || status=$?
	echo "exit $status" >>preview
	sed -i '/^Compared with/d' preview
}

echo 'So does the preview of a takeover.'
preview h0
stop "$standby"
mv preview expected
cat expected
prints 'SL' cat expected
in_replay preview h0
same 'the preview' "$(cat expected)" "$(cat preview)"
same 'the Sets of a standby' 0 "$(in_replay count_of smp_sets)"

echo 'The stand-in hands over when it is asked to, and the replay is then managed.'
lids=$(in_replay on h0 ibnetdiscover -o 1 -p)
in_replay exits 0 'This weftd is master, with priority 5' weft takeover
prints 'SMINFO_STANDBY' in_replay on h1 sminfo "$(lid_of h5)"
in_replay weft status --wait 120
in_replay weft-sim ctl check
same 'the LIDs' "$lids" "$(in_replay on h0 ibnetdiscover -o 1 -p)"
stop "$standby"

echo 'The preview is the same from a capture that was taken on another host.'
replay from-master.capture
in_replay preview h0
same 'the preview' "$(cat expected)" "$(cat preview)"

echo 'A standby takes over if the captured master loses power.'
in_replay weft-sim ctl power h5 off
eventually prints '^State: +master' in_replay weft status
stop "$standby"

echo "The master's port is free for another manager only once the stand-in has gone."
replay site.capture
exits 1 'another subnet manager is running' in_replay on h5 weftd
exits 2 'no captured manager runs on "h4"' in_replay weft-sim ctl dismiss h4
in_replay weft-sim ctl dismiss h5
in_replay start_weftd h5
in_replay weft-sim ctl check
in_replay no_violations
