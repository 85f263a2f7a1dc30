#!/bin/bash
# OpenSM and weftd each bring up a fresh fabric from the same files. The stock tools must then find
# the same P_Key, SL2VL and arbitration tables, and get the same paths and groups.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

hosts=(h0 h1 h2 h3 h4 h5) switches=(leaf0 leaf1 spine0)

write_files() {
	with_guids partitions.conf <<-'EOF'
		Default=0x7fff, ipoib, mtu=5: ALL=limited, SELF=full, @h5=full;
		red=0x8001, ipoib, defmember=full, sl=2, rate=7: @h1, @h2=limited, @h3=limi;
		blue = 0x0002, indx0 :
		    @h3=full, @h4=both, ALL_SWITCHES=limited;
		store=0x30: ALL_CAS, @h4=full;
		red=0x1:
		    mgid=ff12::1234, sl=1, Q_Key=0x77
		    @h4=full;
		green=0x44, sl=1: @h2=full, @h5=both, @h2=limited, @h1=both, @h1=full;
	EOF
	with_guids policy.conf <<-'EOF'
		port-groups
		    port-group
		        name: servers
		        port-guid: @h4
		    end-port-group
		    port-group
		        name: blues
		        partition: blue
		    end-port-group
		end-port-groups
		qos-levels
		    qos-level
		        name: DEFAULT
		        sl: 0
		    end-qos-level
		    qos-level
		        name: bulk
		        sl: 3
		        mtu-limit: 3
		        rate-limit: 6
		        packet-life: 12
		    end-qos-level
		    qos-level
		        name: quick
		        sl: 1
		    end-qos-level
		end-qos-levels
		qos-match-rules
		    qos-match-rule
		        source: blues
		        destination: servers
		        qos-level-name: bulk
		    end-qos-match-rule
		    qos-match-rule
		        service-id: 0x500-0x5ff
		        qos-level-name: quick
		    end-qos-match-rule
		end-qos-match-rules
		qos-ulps
		    any, pkey 0x30 : 4
		    sdp, port-num 100 : 5
		    srp, target-port-guid @h1 : 6
		end-qos-ulps
	EOF
	cat >site.conf <<-EOF
		force_log_flush TRUE
		partition_config_file $scratch/partitions.conf
		qos TRUE
		qos_high_limit 4
		qos_sl2vl 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
		qos_vlarb_low 0:8,1:16,2:32,3:64,6:1
		qos_ca_vlarb_high 1:40,0:0
		qos_swe_sl2vl 1,0,3,2,5,4,7,6,0,0,0,0,0,0,0,0
		qos_swe_high_limit 255
		qos_sw0_vlarb_low 0:7
	EOF
	printf '%s\n' "$@" >>site.conf
}

# Keys are sorted but for the first, since only index 0 means something to a host.
keys() {
	on h0 smpquery pkeys "$@" | sed -n 's/^ *[0-9]*: //p' | tr ' ' '\n' | grep -v '^0x0000$' |
		{ read -r first && echo "$first" && sort; } | xargs
}

port_tables() {
	on h0 smpquery portinfo "$@" | grep -E '^(PartEnforce|VLHighLimit|OperVLs)'
	on h0 smpquery sl2vl "$@" | grep -v '^#'
	on h0 smpquery vlarb "$@" | grep -v '^#'
}

path() {
	on h0 saquery PR --smkey 1 "$@" | grep -E '^\s+(pkey|sl|mtu|rate|pkt_life)\.' | xargs
}

survey() {
	local node port from to
	declare -A lid
	for node in "${hosts[@]}" "${switches[@]}"; do
		lid[$node]=$(lid_of "$node")
		echo "$node keys $(keys "${lid[$node]}")"
	done
	for node in "${hosts[@]}"; do
		port_tables "${lid[$node]}" 1 | sed "s/^/$node /"
	done
	for port in 1 2 3 4; do
		((port == 4)) || echo "leaf1/$port keys $(keys "${lid[leaf1]}" "$port")"
		port_tables "${lid[leaf1]}" "$port" | sed "s|^|leaf1/$port |"
	done
	for from in h1 h2 h3 h5; do
		for to in h1 h3 h4 leaf0; do
			set -- --slid "${lid[$from]}" --dlid "${lid[$to]}"
			echo "$from $to: $(path "$@")"
			echo "$from $to red: $(path "$@" --pkey 0x8001)"
			echo "$from $to store: $(path "$@" --pkey 0x8030)"
			echo "$from $to service: $(path "$@" --service_id 0x510)"
			echo "$from $to sdp: $(path "$@" --service_id 0x10064)"
		done
	done
	on h1 saquery --smkey 0 MCMR | grep -E '^\s+(MGID|qkey|mtu|rate|pkey|SL)\.' | xargs -n 6 | sort
}

# With allow_both_pkeys, OpenSM puts any key at index 0, which keeps saquery from reaching it.
survey_keys() {
	local node
	for node in "${hosts[@]}" "${switches[@]}"; do
		echo "$node keys $(keys "$(lid_of "$node")" | xargs -n 1 | sort | xargs)"
	done
}

# compare SURVEY KEY_AND_VALUE...
compare() {
	serve ft2 2 1 3
	write_files "${@:2}"
	mkdir cache
	OSM_CACHE_DIR=$scratch/cache OSM_TMP_DIR=$scratch background weft-sim exec -- \
		opensm -F site.conf -f "$scratch/opensm.log" >/dev/null
	eventually grep -q 'SUBNET UP' opensm.log
	"$1" >opensm.txt
	finish
	rm -rf opensm.log cache state

	serve ft2 2 1 3
	start_weftd h0 -F site.conf
	"$1" >weft.txt
	no_violations
	finish
	same "with ${*:2}, the fabric" "$(cat opensm.txt)" "$(cat weft.txt)"
}

# Two empty surveys would be equal too.
found() {
	local pattern
	for pattern; do
		prints "$pattern" cat weft.txt
	done
}

trap 'echo "FAIL: line $LINENO" >&2' ERR

compare survey "qos_policy_file $scratch/policy.conf"
found '^h3 keys 0x8002 0x0001' '^h3 h4: .*sl\.*0x3 ' '^h2 h3: $' '^MGID\.*ff12::1234' \
	'^leaf1/1 ports: in +0, out +1: \| 1\| 0\| 3\|' '^h1 WEIGHT: \|0x8 +\|0x10'
compare survey 'max_op_vls 3' 'part_enforce in' 'qos_policy_file (null)'
found '^h5 h1: pkey\.*0x8044 sl\.*0x1 ' '^leaf1/1 PartEnforceOutb:\.*0'
compare survey_keys 'allow_both_pkeys TRUE' 'qos_policy_file (null)'
found '^h5 keys 0x0030 0x0044 0x8044 0xffff$'
