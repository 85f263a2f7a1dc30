#!/bin/bash
# With one opensm.conf, the stock ibccquery reads the same from every device under weftd as under
# OpenSM.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

cat >opensm.conf <<-END
	force_log_flush TRUE
	congestion_control TRUE
	cc_sw_cong_setting_control_map 0x1f
	cc_sw_cong_setting_victim_mask 0x1000000000000000000000000000000000000000000000000000000001e
	cc_sw_cong_setting_credit_mask 0x106
	cc_sw_cong_setting_threshold 0x0c
	cc_sw_cong_setting_packet_size 3
	cc_sw_cong_setting_credit_starvation_threshold 5
	cc_sw_cong_setting_credit_starvation_return_delay 2:1000
	cc_sw_cong_setting_marking_rate 0x123
	cc_ca_cong_setting_port_control 1
	cc_ca_cong_setting_control_map 0x8005
	cc_ca_cong_setting_ccti_timer 0 300
	cc_ca_cong_setting_ccti_timer 1 99
	cc_ca_cong_setting_ccti_timer 15 0x1234
	cc_ca_cong_setting_ccti_increase 2 7
	cc_ca_cong_setting_trigger_threshold 0 20
	cc_ca_cong_setting_ccti_min 15 4
	cc_cct $(for i in {0..99}; do printf '%d:%d\n' $((i % 4)) $((i * 7)); done | paste -sd,)
END

read_devices() {
	local node
	for node in leaf0 leaf1 spine0; do
		on h1 ibccquery SwitchCongestionSetting "$(lid_of "$node")"
	done
	for node in h0 h1 h2 h3; do
		on h1 ibccquery CACongestionSetting "$(lid_of "$node")"
		on h1 ibccquery CongestionControlTable "$(lid_of "$node")"
	done
}

# The headings have LIDs, which each manager chooses for itself.
read_all() {
	read_devices | sed 's/Lid [0-9]*//'
}

serve ft2 2 1 2
OSM_CACHE_DIR=$scratch OSM_TMP_DIR=$scratch background weft-sim exec -- opensm -F opensm.conf -f "$scratch/log" >/dev/null
eventually grep -q 'SUBNET UP' log
read_all >expected
same 'the switches that OpenSM has set' 3 "$(grep -c '^Marking_Rate:\.*291' expected)"
same 'the tables that OpenSM has set' 4 "$(grep -c '^CCTI_Limit:\.*99' expected)"
finish

serve ft2 2 1 2
OSM_CACHE_DIR=$scratch/none start_weftd -F opensm.conf -f stdout
same 'what ibccquery reads' "$(cat expected)" "$(read_all)"
same 'the devices in the status' 7 "$(status_json | jq .congestion_control.configured)"
no_violations
