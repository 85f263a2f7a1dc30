#!/bin/bash
# Messages that must be true, be whole, and name the cause.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

weft-sim gen ft2 2 2 2 >before.topo
for flag in '--node h1' --node=h1 --node; do
	# shellcheck disable=SC2086
	exits 2 'the flag --node is not supported; if you mean --node-name-map' weft doctor $flag
done
exits 2 'the flag --js is not supported' weft export before.topo --js
exits 2 'the flag --state is not supported' weft --state x status
exits 1 'cannot .*--fro|--fro: ' weft export csv --from --fro
exits 0 '"h1"' weft ibhosts --fro before.topo

keys=(max_reverse_hops lash_start_vl nue_max_num_vls scatter_ports max_wire_smps2 max_smps_timeout
	long_transaction_timeout max_msg_fifo_timeout console_port log_flags log_max_size qos_max_vls
	qos_ca_max_vls qos_sw0_max_vls qos_swe_max_vls qos_rtr_max_vls port_prof_ignore_file
	hop_weights_file port_search_ordering_file dimn_ports_file lid_matrix_dump_file io_guid_file
	ids_guid_file sa_db_file event_db_dump_file per_module_logging_file)
printf '%s 7\n' "${keys[@]}" >opensm.conf
exits 0 'also without effect' weftd --check-config -F opensm.conf
same 'the ignored keys' "${keys[*]}" "$(sed -n 's/.*default: //p' output | tr -d , | paste -sd' ')"

guid_of() {
	weft export json before.topo | jq -r ".nodes[] | select(.name == \"$1\") | $2"
}
cat >partitions <<-END
	Default=0x7fff: ALL=limited, SELF=full;
	team=0x20, defmember=full: $(guid_of h1 '.end_ports[0].guid'), $(guid_of h2 '.end_ports[0].guid');
END
echo "$(guid_of leaf0 .guid) \"rack 7\"" >map
serve before.topo
start_weftd -P partitions --node-name-map map

for how in unprivileged scanning; do
	live=()
	[ $how = unprivileged ] || live=(--live)
	exits 0 '^Warning: the keys at index 0, 0x7fff and 0x7fff, cannot talk: both are limited.*NCCL.*0x0020 the flag indx0' \
		$how path "${live[@]}" h1 h2
	lacks 'index 0' $how path "${live[@]}" h0 h2
done
sed -i 's/0x20,/0x20, indx0,/' partitions
weft reload >/dev/null
eventually lacks 'index 0' weft path h1 h2
same 'the keys at index 0' '{"from":"0x8020","to":"0x8020","usable":true,"warning":null}' \
	"$(scanning path --live --json h1 h2 | jq -c .index0)"
exits 0 '0xffff and 0x8020, cannot talk: they are of different partitions' weft path h0 h2

prints '15 ports did not answer, such as .*: neither it nor the local port is a full member of the default' \
	on h3 weft doctor --live -t 200
prints 'the M_Key given with -y was not tried' on h3 weft doctor -y 0x99
prints 'the M_Key given with -y was not tried' scanning doctor --quick -y 0x99

exits 0 '^No differences' weft diff before.topo
exits 0 '^No differences' weft diff now before.topo
weft-sim ctl describe leaf1 other
eventually finds 'renamed other' weft diff before.topo
finish

# The second ports are a subnet of their own.
rm -r "$WEFT_STATE_DIR"
cat >two.topo <<-'END'
	caguid=0x200000000000200
	Ca 2 "H-0200000000000200" # "nas mlx4_0"
	[1](200000000000201) "H-0200000000000300"[1](200000000000301)
	[2](200000000000202) "H-0200000000000300"[2](200000000000302)

	caguid=0x200000000000300
	Ca 2 "H-0200000000000300" # "desk mlx4_0"
	[1](200000000000301) "H-0200000000000200"[1](200000000000201)
	[2](200000000000302) "H-0200000000000200"[2](200000000000202)
END
serve two.topo
start_weftd
exits 0 '^Rate' weft path nas desk
exits 1 '"nas mlx4_0" port 2 is not in this subnet' weft path nas:2 desk:2
exits 1 '"nas mlx4_0" port 2 is not in this subnet' scanning path --live nas:2 desk:2
