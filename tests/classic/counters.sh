# perfquery's FEC and detailed counters, against the stock tool.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

count() {
	weft-sim ctl count 0x2c90300001000 "$@"
}

serve "$mixed" --training 0
weft-sim ctl degrade 0x2c90300001000 4 4xQDR
on admin weftd --once 2>"$scratch/log"

# Ports 1 to 4 run at HDR, FDR, HDR and QDR, and port 10 at EDR.
for port in 1 2 4 10; do
	count $port fec-corrected-blocks 5000003
	count $port fec-uncorrectable-blocks 7
	agree exactly perfquery -T 10 $port
done
agree exactly perfquery -T
both_fail perfquery -T 11 1
query='.[] | [.fec, .counters.fec_corrected_blocks, .counters.fec_uncorrectable_blocks]'
json_is '["rs2",5000003,7]' "$query" perfquery -T leaf1:1
json_is '["fire-code",5000003,7]' "$query" perfquery -T leaf1:2
json_is '["none",null,null]' "$query" perfquery -T leaf1:4
json_is '["rs-low-latency",5000003,7]' "$query" perfquery -T leaf1:10
exits 0 'PortFECUncorrectableBlockCtr:\.+7$' on admin weft perfquery -T -r 10 1
exits 0 'PortFECUncorrectableBlockCtr:\.+0$' on admin perfquery -T 10 1

# With no weftd, doctor reads the blocks itself.
weft-sim ctl grow 0x2c90300001000 3 fec-uncorrectable-blocks 100
weft-sim ctl grow 0x2c90300001000 1 fec-corrected-blocks 20000000
exits 1 'port 3, .* counted [0-9]+ fec_uncorrectable_blocks' on admin weft doctor --pause 1
prints 'port 1, .* wrong bits in a million' cat "$scratch/output"

amount=0
for reason in {local-physical,dlid-mapping,vl-mapping,looping}-errors malformed-packets \
	rcv-buffer-overruns {inactive,mtu,lifetime,hoq}-discards; do
	count 5 "$reason" $((++amount))
done
for flags in -E -D -c ""; do
	agree exactly perfquery $flags 10 5
done
json_is '[12,9,34]' '.[].counters | [.rcv_errors, .rcv_relay_errors, .xmit_discards]' perfquery 10 5
json_is '[1,5,6,2,3,4]' '[.[].counters[]]' perfquery -E 10 5
json_is '[7,8,9,10]' '[.[].counters[]]' perfquery -D 10 5
# The stock tool gives the reasons for receive errors the names of those for discards.
exits 1 'port 5: .*PortMalformedPktErrors == 5.*PortSwHOQLifetimeLimitDiscards == 10' \
	on admin weft ibqueryerrors --details --skip-sl
on admin weft perfquery -D -R 10 5 0x9
exits 0 'PortSwLifetimeLimitDiscards:\.+9$' on admin perfquery -D 10 5
json_is '[0,8,9,0]' '[.[].counters[]]' perfquery -D 10 5
no_violations
