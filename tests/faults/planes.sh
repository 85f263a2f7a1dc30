# XDR adapters with two planes: weftd refuses with the reason, and the tools that only read work.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cat >"$scratch/fabric.net" <<'END'
Ca 1 "admin"
[1] "plane1"[1]

Ca 2 "gpu0"
[1] "plane1"[2]
[2] "plane2"[2]

Ca 2 "gpu1"
[1] "plane1"[3]
[2] "plane2"[3]

Switch 3 "plane1"
[1] "admin"[1]
[2] "gpu0"[1]
[3] "gpu1"[1]

Switch 3 "plane2"
[2] "gpu0"[2]
[3] "gpu1"[2]
END
serve "$scratch/fabric.net" --planes

for flags in '' '--device mlx5_0' '--device smi0 --port 2'; do
	# shellcheck disable=SC2086 # several words
	exits 1 'has 2 planes' on gpu0 weftd --once $flags
done
prints '^2: INIT' on gpu0 cat /sys/class/infiniband/smi0/ports/1/state

# Stands in for the manager that such a fabric has.
start_weftd admin
near=$(lid_of gpu0) far=$(lid_of gpu1) switch=$(sql 'SELECT lid FROM switches')
exits 0 '"plane1"' on gpu0 weft ibnetdiscover
exits 0 '"plane2"' on gpu0 weft ibnetdiscover -C smi0 -P 2
exits 0 'gpu1' on gpu0 weft iblinkinfo
exits 0 'SMINFO_MASTER' on gpu0 weft sminfo
exits 0 '4 valid lids' on gpu0 weft ibroute "$switch"
exits 0 '^To ca .*"gpu1"' on gpu0 weft ibtracert "$near" "$far"
exits 0 'LinkState:\.+Active' on gpu0 weft ibportstate "$far" 1
exits 0 'PortXmitData' on gpu0 weft perfquery "$far" 1
exits 0 'Summary' on gpu0 weft ibqueryerrors
exits 0 'plane1' on gpu0 weft path --live gpu0 gpu1
exits 255 'no answer from LID 77' on gpu0 weft ibroute 77
same 'the SMPs that were routed by LID' '' "$(weft-sim ctl refusals | grep '^planes' || true)"
exits 255 'failed' on gpu0 smpquery -C smi0 -t 10 nodeinfo "$far"
no_violations
