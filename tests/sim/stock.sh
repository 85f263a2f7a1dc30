#!/bin/bash
# OpenSM and the stock tools work on hardware, so they must work here, with no violation.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

serve ft2 3 2 4 --linux-hosts
start_opensm
opensm_converges
eventually prints '^settled_hosts 12$' weft-sim ctl status

same 'the nodes that saquery lists' \
	"$(weft-sim ctl topology | sed -nE 's/^(Switch|Ca).*# "([^"]+)".*/\2/p' | sort)" \
	"$(on h5 saquery | sed -n 's/.*NodeDescription\.*//p' | sort)"
same 'what ibnetdiscover finds' "$(weft-sim ctl topology | grep -v '^#' | sort)" \
	"$(on h5 ibnetdiscover | grep -v '^#' | sort)"
same 'Active ports in iblinkinfo' 36 "$(on h5 iblinkinfo | grep -c '4X .*25.78125 Gbps Active')"
exits 0 'LinkSpeedExtActive:\.+25.78125' on h5 smpquery portinfo "$(lid_of leaf0)" 1
exits 0 '^17 valid lids' on h5 ibroute "$(lid_of spine1)"
exits 0 '^0xc000' on h5 ibroute -M "$(lid_of leaf0)"
exits 0 'PortXmitPkts:\.+[1-9]' on h5 perfquery -x "$(lid_of leaf0)" 1
exits 0 'SMINFO_MASTER' on leaf2 sminfo
background weft-sim exec --host h11 -- ibping -S
eventually prints '^Pong' on h5 ibping -c 1 -t 100 "$(lid_of h11)"

on h1 tests/sim/umad-client
on h2 tests/sim/umad-client 300

weft-sim ctl pull leaf0 5
opensm_converges
weft-sim ctl mend leaf0 5
opensm_converges

on h1 tests/sim/umad-client mistakes
