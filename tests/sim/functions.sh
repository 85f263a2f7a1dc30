#!/bin/bash
# Virtual functions on a served fabric.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

exits 2 '--functions' weft-sim serve pair --functions many
exits 2 '--reading' weft-sim serve pair --reading 6912
serve ft2 2 1 2 --functions 2 --reading 32

same 'functions' 8 "$(weft-sim ctl functions | wc -l)"
prints '"h3-vf2" at "h3":1 index 2: Init, LID 0, P_Keys 0xffff$' weft-sim ctl functions
exits 2 'not an adapter' weft-sim ctl start leaf0 1 1 0x21
exits 2 'physical port' weft-sim ctl start h1 1 0 0x21
exits 2 'no function has' weft-sim ctl stop h1

weft-sim ctl start h1 1 200 0x21 vm1
prints 'Port GUID: 0x0000000000000021' on vm1 ibstat
weft-sim ctl virtualize h2 1 16
weft-sim ctl start h2 1 7 vm1
prints '"vm1" at "h2":1 index 7: Down, LID 0, P_Keys$' weft-sim ctl functions
weft-sim ctl stop 0x21
same 'functions after one has stopped' 8 "$(weft-sim ctl functions | wc -l)"

if on h1-vf1 smpquery -D nodeinfo 0 >/dev/null 2>&1; then fail 'a function has QP0'; fi
prints 'Channel Adapter' on h1 smpquery -D nodeinfo 0

# What weftd has set up itself is not put down to another manager once it stops managing it.
echo 'virt_enabled 2' >"$scratch/weft.conf"
start_weftd h0 -F "$scratch/weft.conf"
eventually prints '"h3-vf2" .*: Active' weft-sim ctl functions
echo 'virt_enabled 0' >"$scratch/weft.conf"
weft reload
eventually prints 'virtual functions on .* are up, but weftd does not keep up' weft status
no_violations
