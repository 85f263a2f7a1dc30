# One daemon for each port of an adapter, and the warning when their subnets share a prefix.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cat >"$scratch/fabric.net" <<'END'
Ca 2 "server"
[1] "left"[1]
[2] "right"[1]

Switch 2 "left"
[1] "server"[1]

Switch 2 "right"
[1] "server"[2]
END
serve "$scratch/fabric.net"

background weft-sim exec --host server -- weftd --port 1 --state-dir "$scratch/1" 2>"$scratch/1.log"
weft --state-dir "$scratch/1" status --wait 120 >/dev/null
background weft-sim exec --host server -- weftd --port 2 --state-dir "$scratch/2" 2>"$scratch/2.log"
weft --state-dir "$scratch/2" status --wait 120 >/dev/null
prints '^right$' weft --state-dir "$scratch/2" sql -H 'SELECT group_concat(name) FROM switches'
eventually grep -q 'mlx5_0 port 1 is in another subnet with the same prefix' "$scratch/2.log"
