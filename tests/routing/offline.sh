#!/bin/bash
# weft route and weft whatif on files, and ibdmchk's opinion of the tables.
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"
cd "$scratch" || exit

weft-sim gen ft3 6 --shuffle --cut 0.05 >tree.net
weft-sim gen torus 7 1 1 1 >ring.net

# second_opinion DUMP: ibdmchk's report. Some builds crash after their last line.
second_opinion() {
	(ibdmchk -s "$1/opensm-subnet.lst" -f "$1/opensm.fdbs" -m "$1/opensm.mcfdbs" -a -M || true) 2>&1
}

for fabric in tree ring; do
	exits 0 'Credit loops: +none' weft route --dump "$fabric" "$fabric.net"
	second_opinion "$fabric" >report
	prints 'no credit loops found' cat report
	same "ibdmchk's errors on the $fabric" '' "$(grep -e '^-E-' report || true)"
	exits 0 'Engine: +file' weft route -R file -U "$fabric/opensm-lfts.dump" "$fabric.net"
done

exits 1 'Credit loops: +yes' weft route -R minhop --dump looped ring.net
prints 'Found credit loop' second_opinion looped
exits 1 'verifier refuses.*credit loop' weft route -R file -U looped/opensm-lfts.dump ring.net

# One entry of the first switch is taken out.
cp -r tree holed
sed -i '0,/^0x0010 /{/^0x0010 /d}' holed/opensm.fdbs holed/opensm-lfts.dump
prints '^-E- .*missing paths' second_opinion holed
exits 1 'LID 16 .* do not arrive' weft route -R file -U holed/opensm-lfts.dump tree.net

exits 0 '"shift_bandwidth": 1.0' weft route --json 'ft3 8 --shuffle'
exits 0 'Engine: +layered' weft route -R layered ring.net
exits 0 'Engine: +auto' weft route -Q ring.net
exits 0 'routing engine ftree selects auto' weft route -R ftree,updn,no_fallback - <tree.net
exits 1 'did you mean ftree' weft route -R ftre tree.net
exits 1 'adaptive routing.*-R auto' weft route -R ar_updn tree.net
exits 1 'missing.net: No such file' weft route missing.net
exits 2 'name a topology file' weft route

exits 0 'Cut off: +2 host ports' weft whatif --from 'ft2 3 2 2' leaf1
prints '^ +h3$' cat output
exits 0 'Routes: +4 of 12 move' weft whatif --from 'ft2 3 2 2' leaf1:3
exits 0 'Cut off: +3 host ports' weft whatif --from 'star 3' "$(weft-sim gen star 3 | sed -nE 's/^Switch.*# "([^"]*)".*/\1/p')"
exits 1 'nowhere' weft whatif --from tree.net nowhere
exits 2 'name a switch' weft whatif --from tree.net
exits 1 'cabled to no switch, so without that cable it is cut off' weft whatif --from pair h0
exits 2 'the flag --form is not supported, but --from is' weft whatif --form pair h0
same 'the help' "$(weft whatif --help)" "$(weft help whatif)"
same 'the help' "$(weft --help)" "$(weft help)"
