# A takeover from a running OpenSM: previewed, held back if hosts would notice, and without change.
# shellcheck shell=bash source=../config/lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

# What hosts see: addresses, keys, the paths to storage and to a group, and a switch's VLs.
view() {
	for node in h1 h2 h3; do
		on h1 smpquery portinfo "$(lid_of $node)" 1 | grep -E '^(GidPrefix|Lid|LMC):'
		on h1 smpquery pkeys "$(lid_of $node)" | head -n 1
	done
	on h1 saquery -p --src-to-dst "$(lid_of h1):$(lid_of h3)" --pkey 0xffff | grep -E '^\s*(sl|mtu)\.' | sort -u
	on h1 saquery -p --dgid ff12:401b:8001::ffff:ffff | grep -E '^\s*(sl|mtu)\.'
	on h1 smpquery sl2vl "$(lid_of leaf0)" 2
}

# under_opensm FLAG...: OpenSM has the highest GUID, so any weftd outranks it.
under_opensm() {
	rm -rf "$WEFT_STATE_DIR" cache
	serve ft2 2 1 3
	with_guids opensm.partitions <<<'Default=0x7fff, ipoib: ALL=full; a=1, ipoib, mtu=5, sl=2: @h1=full, @h2=full; b=2: @h2=full, @h3=full;'
	with_guids stale.partitions <<<'Default=0x7fff, ipoib: ALL=full; a=1: @h1=full, @h2=full;'
	with_guids qos.conf <<-END
		qos-ulps
		default : 0
		any, target-port-guid @h3 : 1
		end-qos-ulps
	END
	printf '%s\n' 'subnet_prefix 0xfec0000000000003' 'lmc 2' 'force_log_flush TRUE' \
		'qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3' >opensm.conf
	mkdir cache
	OSM_CACHE_DIR=$scratch/cache OSM_TMP_DIR=$scratch background weft-sim exec --host h5 -- \
		opensm -F opensm.conf -P opensm.partitions -f cache/log "$@" >/dev/null
	opensm=$!
	eventually grep -q 'SUBNET UP' cache/log
	before=$(view)
}

stand_by() {
	background weft-sim exec --host h0 -- weftd "$@" 2>weftd.log
	eventually prints '^Takeover:' weft status
}

cd "$scratch"

echo 'A stale file neither grants nor withdraws.'
under_opensm -p 5
stand_by -P stale.partitions
exits 0 'files differ from the subnet in: partitions' weft status
exits 0 '"h3".* loses 0x0002' weft reload --dry-run
exits 0 'ports keep their P_Keys' weft takeover --dry-run
exits 0 'This weftd is master, with priority 5' weft takeover
same 'what hosts see' "$before" "$(view)"
exits 1 'outdated' weft reload
finish

echo 'A bare weftd waits for consent if hosts would notice, and keeps what is live when OpenSM dies.'
under_opensm -Q -Y qos.conf
prints 'sl\.+0x1' echo "$before"
stand_by
exits 1 '^Hosts would notice:' weft takeover --dry-run
exits 0 '^State: +standby' weft status
exits 0 'leaves the master in charge' weft status
kill -KILL "$opensm"
eventually prints '^State: +master, converged' weft status
same 'what hosts see' "$before" "$(view)"
finish

echo 'It needs no consent if they would not.'
under_opensm
background weft-sim exec --host h0 -- weftd 2>weftd.log
eventually prints '^State: +master, converged' weft status
same 'what hosts see' "$before" "$(view)"
