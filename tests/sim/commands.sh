#!/bin/bash
# weft-sim's own commands, with good and bad input.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

for command in demo serve exec ctl gen; do
	exits 0 '^Example:' weft-sim "$command" --help
done
exits 2 'unknown command' weft-sim bogus
exits 2 'did you mean "demo"' weft-sim dmeo
exits 0 'Usage: weft-sim' weft-sim help
exits 2 'must be even' weft-sim gen ft3 5
exits 1 'missing.net: No such file' weft-sim gen "$scratch/missing.net"
exits 2 'is not a share' weft-sim serve pair --loss 200%
exits 2 'is not a time' weft-sim serve pair --latency 5
exits 2 'unknown option --bogus' weft-sim serve pair --bogus
exits 1 'too long' weft-sim serve pair --socket "$scratch/$(printf '%0200d' 0)"
echo precious >"$scratch/file"
exits 1 'exists already' weft-sim serve pair --socket "$scratch/file"
same 'a file in the way' precious "$(cat "$scratch/file")"
exits 1 'no server on' weft-sim ctl status
exits 1 'no server on' weft-sim exec -- true

# A killed server's socket is taken over; a live one's is not.
serve pair
finish
weft-sim gen ft2 2 2 2 --spare 1 >"$scratch/two words.net"
serve "$scratch/two words.net" --traffic
server=$!
exits 1 'another server' weft-sim serve pair

exits 2 'no node has' on nobody true
exits 2 'needs the name' on '' true
exits 127 'cannot run' on h1 no-such-program
exits 7 '^h1$' on h1 sh -c 'cat /sys/class/infiniband/mlx5_0/node_desc; exit 7'
exits 2 'unknown command' weft-sim ctl bogus
exits 2 'did you mean "pull"' weft-sim ctl pul
exits 2 'usage: pull NODE PORT' weft-sim ctl pull leaf0
exits 2 'has ports 1 to 5' weft-sim ctl pull leaf0 6
exits 2 'has no cable' weft-sim ctl pull leaf0 5
exits 2 'no cable was pulled' weft-sim ctl mend leaf0 1
exits 2 'not a rate' weft-sim ctl degrade leaf0 1 fast
exits 2 'on or off' weft-sim ctl power leaf0 maybe
exits 2 'there are symbol-errors' weft-sim ctl count leaf0 1 bogus 1
exits 2 'no condition' weft-sim ctl set bogus 1
exits 2 'has no --json' weft-sim ctl pull leaf0 1 --json
exits 1 '"ok": false' weft-sim ctl --json check
exits 1 'not Active' weft-sim ctl route h0 h3

background weft-sim exec -- weftd --state-dir "$scratch/state"
eventually weft-sim ctl check
exits 0 '"leaf1" port 2 -> "h3" port 1' weft-sim ctl route h0 h3
exits 0 '"active_ports": 16' weft-sim ctl status --json

eventually prints 'PortRcvData:\.+[0-9]{8}' on h1 perfquery -x
weft-sim ctl count h1 1 symbol-errors 70000
prints 'SymbolErrorCounter:\.+65535' on h1 perfquery
weft-sim ctl describe h1 $'new\033[2Jname'
prints '"new\?\[2Jname"' weft-sim ctl topology
weft-sim ctl degrade h2 1 1xQDR
eventually prints 'Rate: 10$' on h2 ibstat
weft-sim ctl plug h3 1 leaf0 5
eventually weft-sim ctl check
exits 0 '"leaf0" port 5 -> "h3" port 1' weft-sim ctl route h0 h3
weft-sim ctl reboot spine0 10ms
eventually weft-sim ctl check
weft-sim ctl silence h3 on
prints 'query failed' on h0 smpquery -t 10 -D nodeinfo 0,1,5
exits 0 '^silent' weft-sim ctl refusals
weft-sim ctl silence h3 off
prints 'Link layer: Ethernet' weft-sim exec --ethernet-first -- ibstat mlx5_0
prints '^smi0$' weft-sim exec --split-smi -- ibstat -l
no_violations

# A violation is listed, and is the server's last word.
prints 'query failed' on h0 smpquery -D portinfo 0,1 99
exits 1 '^port-number .*no port 99.*sent by "h0"' weft-sim ctl violations
exits 1 '"rule": "port-number"' weft-sim ctl violations --json
kill "$server"
if wait "$server"; then fail 'the server exited with 0 after a violation'; fi
same 'what the server left' '' "$(find "$scratch" -name 'socket' -print)"
