#!/bin/bash
# A link that has fallen from FDR10 to QDR, which PortInfo cannot tell apart.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

serve ft2 2 2 2 --rate 4xFDR10
start_weftd -F weftd.conf
eventually links_are 8
WEFT_STATE_DIR=observer start_weftd h1 --observe --sweep 2
weft export csv >plan.csv
scanning ibnetdiscover >healthy.topo
healthy=$(date +%FT%T.%3N)
finds '' weft doctor
finds '' scanning doctor --live --quick
finds '' weft diff plan.csv
finds '' weft --state-dir observer doctor

# The observer gets no trap, and the link is Active again before it looks.
kill -STOP "$weftd"
weft-sim ctl degrade leaf1 3 4xQDR
eventually finds 'link_slow leaf1:3' weft doctor
eventually weft-sim ctl check
kill -CONT "$weftd"
eventually finds 'link_slow leaf1:3' weft --state-dir observer doctor
eventually finds 'slower leaf1:3' weft --state-dir observer diff plan.csv

weft-sim ctl degrade leaf1 2 4xDDR
expected='link_slow leaf1:2
link_slow leaf1:3'
eventually finds "$expected" weft doctor
eventually finds "$expected" scanning doctor --live --quick
exits 1 'runs at 4x QDR, though both ends have enabled 4x FDR10' weft doctor
exits 1 'runs at 4x DDR, though both ends have enabled 4x FDR10' scanning doctor --live --quick
for before in plan.csv healthy.topo "$healthy"; do
	eventually finds "${expected//link_slow/slower}" weft diff "$before"
done
finds "${expected//link_slow/slower}" weft diff "$healthy" "$(date +%FT%T.%3N)"
exits 0 'Could be FDR10 \(Found link at QDR' scanning iblinkinfo
exits 0 'Could be FDR10 \(Found link at QDR' scanning iblinkinfo -D 0,1,3

weft-sim ctl degrade leaf1 3 12xXDR
weft-sim ctl degrade leaf1 2 12xXDR
eventually finds '' weft diff "$healthy"
eventually links_are 8
finds '' weft diff "$healthy" "$(date +%FT%T.%3N)"
finds '' scanning doctor --live --quick
eventually finds '' weft --state-dir observer doctor
