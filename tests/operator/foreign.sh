#!/bin/bash
# doctor and path without weftd: with no manager, and under an OpenSM whose work is then spoilt.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

poke() {
	weft-sim exec -- "$top_builddir/tests/operator/poke" "$@"
}
top_builddir=$(dirname "$(command -v weft-sim)")

serve ft2 8 4 2
finds 'no_master
not_active' scanning doctor
exits 1 'No path: .* has no LID' scanning path h1 h2

echo 'Default=0x7fff : ALL=limited, SELF=full;
blue=0x10 : ALL=full;' >partitions.conf
start_opensm -R updn -a <(printf '0x02000000001000%s\n' 80) -s 0 -P partitions.conf
opensm=${children[-1]}
opensm_converges
finds '' scanning doctor
exits 0 'Partitions +0x7fff \(limited and limited\), 0x0010 \(full and full\)' scanning path h2 h4
prints '^SL +0' cat output

# Ports 1 to 6 of leaf0 are at 0,1; leaf1 is at 0,1,3,2, with h2 and h3.
LFT=0x19 PKEYS=0x16
lid=$(lid_of h2)
poke 0,1,3,2 $LFT 0 "$lid" 255
finds 'unreachable leaf1' scanning doctor
exits 1 "15 paths between hosts lost at \"leaf1\".* has no route for LID $lid" scanning doctor
exits 1 "No path: \"leaf1\" .* has no route for LID $lid" scanning path h4 h2
poke 0,1,3,2 $LFT 0 "$lid" 2
exits 1 'delivered to "h3"' scanning doctor
exits 255 "the route for LID $lid ends at \"h3\"" scanning ibtracert h4 h2
poke 0,1,3,2 $LFT 0 "$lid" 3
exits 1 'go round in circles' scanning doctor
exits 255 "the route for LID $lid runs in a circle" scanning ibtracert h4 h2
finds '' scanning doctor --quick
poke 0,1,3,2 $LFT 0 "$lid" 1

poke 0,1,3,2,1 $PKEYS 0 3 0x11
finds 'pkey_mismatch leaf1:1' scanning doctor
exits 1 '"leaf1" port 1 drops what "h2" port 1 sends in the partition 0x0011' scanning doctor
exits 1 'No path: both are limited members' scanning path h2 h4
poke 0,1,3,2,1 $PKEYS 0 3 0x10

# The switch ports of h2 and h3 do not know this partition either.
for host in 1 2; do
	poke 0,1,3,2,$host $PKEYS 0 5 0x22
done
exits 1 'all 2 members of the partition 0x0022, such as "h[23]" port 1, are limited' scanning doctor
poke 0,1,3,2,1 $PKEYS 0 4 0x80
same 'findings with one full member' 0 "$(findings scanning doctor | grep -c pkey_no_full_member)"
for host in 1 2; do
	poke 0,1,3,2,$host $PKEYS 0 4 0
	poke 0,1,3,2,$host $PKEYS 0 5 0
done

scanning ibportstate -D 0,1,3,2,1 1 smlid 99 >/dev/null
finds 'wrong_master leaf1:1' scanning doctor
scanning ibportstate -D 0,1,3,2,1 1 smlid "$(lid_of h0)" >/dev/null

weft-sim ctl count leaf6 4 symbol-errors 3
weft-sim ctl grow leaf3 5 symbol-errors 500
finds 'link_errors leaf3:5
old_errors' scanning doctor
prints '"leaf3" port 5, cabled to "spine2" port 4, counted [0-9]+ symbol_errors in 1 s' scanning doctor --quick
weft-sim ctl grow leaf3 5 symbol-errors 0

# With the manager stopped, nothing is repaired.
kill -STOP "$opensm"
scanning ibportstate "$(lid_of h5)" 1 lid "$(lid_of h4)" >/dev/null
scanning ibportstate -D 0,1,3,4 2 disable >/dev/null
weft-sim ctl pull leaf7 3
weft-sim ctl pull leaf7 4
weft-sim ctl mend leaf7 4
eventually prints '^LinkState:\.*Init' scanning smpquery -D portinfo 0,1,4,8 4
findings scanning doctor -t 400 >found
for line in 'duplicate_lid leaf2:1 leaf2:2' 'manager_silent h0' 'few_uplinks leaf7 leaf7:3' \
	'port_disabled leaf3:2'; do
	prints "^$line\$" cat found
done
