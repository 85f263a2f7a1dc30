# saquery, smpquery, ibaddr, dump_fts and ibccquery against the stock tools, on weft-sim: under OpenSM,
# and then under weftd with a key for each port, where the stock tools cannot work.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

spine=0x2c90300003000 storage2=0x2c90300000202
register=$PWD/tests/capture/register
cd "$scratch"

# each FILTER TOOL ARGUMENTS...
each() {
	local arguments
	for arguments in "${@:3}"; do
		# shellcheck disable=SC2086
		agree "$1" "$2" $arguments
	done
}

# The stock tool reads these four fields from the wrong bytes.
older_fec_modes() {
	sed -E 's/^([HN]DRFECMode.*0x).*/\1/'
}

compare_smps() {
	local operation address
	for operation in NodeInfo nd PI pkeys SL2VL vlarb GI; do
		for address in 1 10 11 "11 2" "-D 0,1,10 3" "-G $storage2"; do
			each exactly smpquery "$operation $address"
		done
	done
	each exactly smpquery "SI 10" "switchinfo -G $spine 1" "MEPI 11 1" "-x PI 10 4" "-K PI 7" \
		"-c NI 10 0,10,2" "-c PI 11 0,4 2" "--node-name-map map ND 11" "SI 1" "PIE 11 1" \
		"pkeys 11 9" "-t 50 NI 99" "nonsense 1" "-t 50 -G NI 0x1234"
	each older_fec_modes smpquery "PIE 10 1" "PIE 10 2" "PIE 1"
	exits 0 '^HDRFECModeEnabled:\.+0x0010$' on admin weft smpquery PIE 10 1
	each exactly ibaddr "" 11 "-l 8" "-L 8" "-g 3" "-g -L 2" "-G $storage2" "-D 0,1" "-t 50 99"
	each tables dump_fts "" -a -n "3 9" "--node-name-map map" -M "-M -n" "-M -a 0xc000 0xc003"
}

compare_congestion() {
	on admin ibccconfig SS 10 0x1f 0x6 0x8 3 4 5 1:6 7 >/dev/null
	on admin ibccconfig SP 10 3 1 1 9 4 77 >/dev/null
	on admin ibccconfig CS 8 1 0x5 150 2 3 4 >/dev/null
	on admin ibccconfig CT 8 65 1 1:7 3:16383 >/dev/null
	on admin ibccconfig CK 7 0x1234 1 60 0 >/dev/null
	each clocks ibccquery {CP,ci,CK,CongestionLog,TI}\ {8,10} "SS 10" "SP 10" "SP 10 3" "CS 8" \
		"CT 8" "CT 1" "-c 0x1234 CK 7" "-G CS $storage2" "SP 8" "SP 10 13" "SS 8" "-t 20 CI 7" "no 1"
	json_is '[7,"0x0000000000000000000000000000000000000000000000000000000000000006"]' \
		'[.Marking_Rate, .Victim_Mask]' ibccquery SS leaf1
	json_is '[66,16383]' '.entries | [length, .[65].CCT_Multiplier]' ibccquery CT 8
}

compare_records() {
	each clocks saquery "" 11 "NR spine1" -N "-N leaf2" -c CPI -s -g -m "--smkey 1 -m" \
		"--smkey 1 -m 0xc000" "--smkey 1 MCMR" "MCMR --mlid 0xc000" -D "-L leaf2" "-l leaf2" \
		"-G gateway" "-O 8" "-U $storage2" "--node-name-map map -L edge" "PIR 11" "PIR 10/3" \
		"-K --smkey 1 PIR 1" "SL2VL 11/2/3" "SL2VL 1" "--smkey 1 PKTR 8" "--smkey 1 PKTR 10/1/0" \
		"VLAR 10/1" "VLAR 8/2/3" -x "LR 10/10" "LR 12 11/8" -p "PR --slid 2 --dlid 6 -M 0x83" \
		"--src-to-dst leaf2:8" "LFTR 11" "LFTR 10/0" "MFTR 11" "MFTR 10/0/0" "GIR 8" "GIR 1/0" \
		SWIR "SWIR 12" SMIR "--smkey 1 SMIR 1" -S "-K --smkey 1 SR" "--smkey 1 -I" "-K --smkey 1 IIR"
	both_fail saquery NR nobody
	both_fail saquery NR 0
	both_fail saquery PKTR 1
	both_fail saquery -t 50 --smkey 7 NR 1
}

echo '0x2c90300002000 "edge"' >map
serve "$mixed" --linux-hosts --training 0
start_opensm -R minhop -Q
eventually prints '3 valid mlids' on admin ibroute -M 11
# The host "old" is too slow for IPoIB's group.
eventually prints '^settled_hosts 6$' weft-sim ctl status
on node2 "$register" service key 0x2c903000007aa
compare_smps
compare_congestion
compare_records

json_is '"leaf2"' '.[0].NodeDescription' saquery 11
json_is '[1,8,"fe80::2:c903:0:702"]' '.[0] | [.slid, .dlid, .dgid]' saquery --src-to-dst admin:node2
json_is '[4,false]' '.[0].PortInfo | [.LinkState, has("Mkey")]' saquery PIR 10/1
json_is '["0x0002c90300003000",4]' '[.Guid, .NumPorts]' smpquery NI spine1
json_is '["0xffff",128]' '.pkeys | [.[0], length]' smpquery pkeys 1
json_is '["fe80::2:c903:0:202",3]' '[.gid, .lid]' ibaddr storage:2
json_is '[11,11,11]' '[.[].entries | length]' dump_fts
exits 0 '^# Port info: Lid 10 port 3$' on admin weft smpquery PI leaf1:3

weft-sim ctl describe old $'a\033[2Jb'
eventually prints 'a\?\[2Jb' on admin weft saquery 6
exits 0 'a\?\[2Jb' on admin weft smpquery ND 6
finish

printf '%s\n' 'm_key 0x5ec2e7' 'm_key_per_port TRUE' 'm_key_protection_level 2' 'sa_key 0x5a5a5a' \
	'sm_key 0x5b5b5b' >weftd.conf
chmod 600 weftd.conf
serve "$mixed" --training 0
start_weftd -F weftd.conf
eventually prints 'no answer' on admin weft smpquery --state-dir none -t 50 NI 8
exits 255 failed on admin smpquery -t 20 -y 0x5ec2e7 NI 8
eventually prints 'LinkState:\.+Active' on admin weft smpquery PI 8
exits 0 'node2 mlx4_0' on admin weft smpquery -c ND 11 0,4
exits 0 'LID start 8 end 8' on admin weft ibaddr -L node2
exits 0 '^Port:\.+8$' on admin weft ibccquery SP 11
json_is '[11,11,11]' '[.[].entries | length]' dump_fts
exits 0 '0xffff 0x0000' on admin weft saquery PKTR 8
exits 0 'node2 mlx4_0' on node2 weft saquery --state-dir none 8
exits 0 'SM_Key\.+0x0{16}$' on admin weft saquery SMIR
lacks 'Mkey:\.+0x' on admin weft smpquery PI 8
