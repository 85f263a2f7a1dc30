# A weftd without settings takes a tenant's IPoIB over from an OpenSM that has its own
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

only_with_weft 'it needs both managers'

addresses() {
	for node in h5 h15; do
		for file in gids/0 lid lid_mask_count pkeys/0 pkeys/1; do
			port_file $node $file
		done
	done
	saquery -C h5 -p --src-to-dst "$(lid_of h5):$(lid_of h15)" --pkey 0x8001 | grep -E '^\s*(sl|mtu)\.' | sort -u
}

serve 'ft3 4' h0 h5 h10 h15
cat >"$scratch/partitions" <<END
Default=0x7fff, ipoib: ALL=limited, SELF=full;
tenant=1, ipoib, sl=1, mtu=5: $(guid_of h5)=full, $(guid_of h15)=full;
END
printf '%s\n' 'subnet_prefix 0xfec0000000000003' 'lmc 2' 'qos TRUE' 'sm_priority 1' \
	'qos_sl2vl 0,1,2,3,0,1,2,3,0,1,2,3,0,1,2,3' 'qos_vlarb_low 0:32,1:64,2:16,3:16' >"$scratch/opensm.conf"
manager=opensm start_manager h10 -F "$scratch/opensm.conf" -P "$scratch/partitions"
eventually grep -q 'SUBNET UP' "$scratch/h10.log"
add_hosts h5 h15
add_child h5 1
add_child h15 1
eventually reach h5 h15 1
before=$(addresses)
prints 'sl\.+0x1' echo "$before"
start_ping h5 h15 1

start_manager h0
eventually prints '^Takeover:' weft_on h0 status
weft_on h0 takeover --dry-run || true
weft_on h0 takeover
stop_manager h10 KILL
converges h0
eventually ping_goes_on
same 'GIDs, LIDs, P_Keys and the path' "$before" "$(addresses)"
same 'the pings lost' 0 "$(lost_pings)"
ok "no ping is lost in the tenant's partition, and no address or key changes"

ip -n h15 link del p1
add_child h15 1
eventually reach h5 h15 1
ok "an interface that starts joins the tenant's broadcast group"
control 'limited members of the default partition still cannot talk' reach h5 h15
