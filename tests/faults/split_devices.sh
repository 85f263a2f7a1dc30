# An XDR adapter has its SMI and its GSI on two devices. The SM, the SA and the counters all work.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

serve ft2 2 2 3 --rate 4xXDR
background weft-sim exec --split-smi -- weftd 2>"$scratch/log"
weft status --wait 120 >/dev/null
weft-sim ctl check >/dev/null
prints 'rate\.*0x97' on h1 saquery --src-to-dst "$(lid_of h1):$(lid_of h4)"
eventually prints '^6$' weft sql -H "select count(*) from port_counters where type != 'switch' and time is not null"
no_violations
