#!/bin/bash
# The congestion control agent, as OpenSM, ibccconfig and ibccquery see it.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cat >"$scratch/cc.conf" <<END
force_log_flush TRUE
congestion_control TRUE
cc_sw_cong_setting_control_map 0x15
cc_sw_cong_setting_victim_mask 0x0000000000000000000000000000000000000000000000000000000000000006
cc_sw_cong_setting_credit_mask 0x0000000000000000000000000000000000000000000000000000000000000008
cc_sw_cong_setting_threshold 0x0c
cc_sw_cong_setting_packet_size 3
cc_sw_cong_setting_marking_rate 300
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x0002
cc_ca_cong_setting_ccti_timer 1 150
cc_ca_cong_setting_ccti_timer 2 160
cc_cct $(seq -s, -f '1:%g' 0 69)
END

# values FIELD QUERY...: all values of that field, on one line.
values() {
	on h1 ibccquery "${@:2}" | sed -n "s/^$1:\.*//p" | xargs
}

serve ft2 2 1 2 --spare 50
start_opensm -F "$scratch/cc.conf"
opensm_converges
leaf=$(lid_of leaf1) host=$(lid_of h3)
eventually prints '^0x0c$' values Threshold SS "$leaf"
eventually prints ' 69$' values CCT_Multiplier CT "$host"
same 'the marking rate' 300 "$(values Marking_Rate SS "$leaf")"
same 'the packet size' 3 "$(values Packet_Size SS "$leaf")"
exits 0 '^0+6$' values Victim_Mask SS "$leaf"
exits 0 '^0+$' values Credit_Mask SS "$leaf"
exits 0 '^0 150 0 0 ' values CCTI_Timer CS "$host"
same 'the table' "$(seq -s ' ' 0 69)" "$(values CCT_Multiplier CT "$host")"
same 'the capacity' 2 "$(values ControlTableCap CI "$host")"
same 'the kinds of log' '1 2' "$(values LogType CL "$leaf") $(values LogType CL "$host")"
exits 0 '^[1-9]' values Timestamp TI "$host"
exits 255 'query failed' on h1 ibccquery SS "$host"

on h1 ibccconfig SP "$leaf" 31 1 0 9 4 77 >/dev/null
on h1 ibccconfig SP "$leaf" 2 1 0 5 4 11 >/dev/null
exits 0 '^0 0 11( 0){28} 77 0' values Cong_Parm_Marking_Rate SP "$leaf"

# A key guards Sets, and Gets too once the protect bit is set.
on h1 ibccconfig CK "$host" 0x1234 0 0 0 >/dev/null
exits 0 '^0x0+$' values CC_Key CK "$host"
exits 255 failed on h1 ibccconfig -t 20 CK "$host" 0 0 0 0
exits 0 '^[1-9]' values CC_KeyViolations CK "$host"
on h1 ibccconfig -c 0x1234 CK "$host" 0x1234 1 0 0 >/dev/null
exits 255 failed on h1 ibccquery -t 20 CK "$host"
exits 0 '^0x0+1234$' values CC_Key -c 0x1234 CK "$host"

# A reboot loses all settings. OpenSM never writes these two.
weft-sim ctl reboot h3
weft-sim ctl reboot leaf1
eventually prints '^0x0+$' values CC_Key -t 20 CK "$host"
eventually prints '^0( 0){53}$' values Cong_Parm_Marking_Rate SP "$leaf"
no_violations

exits 255 failed on h1 ibccconfig CT "$host" 128 2 1:1
exits 1 'congestion.*beyond' weft-sim ctl violations
