#!/bin/bash
# ibsim loads what weft-sim gen prints, and ibnetdiscover finds the same on both.
# shellcheck source=../ibsim/lib.bash
. "${top_srcdir:?}/tests/ibsim/lib.bash"

export WEFT_SIM_SOCKET=$scratch/socket

for spec in 'ft3 4 --shuffle --cut 0.1' 'dragonfly 3 1 1' 'rail 2 2 2 2 --rate 4xHDR' 'pair'; do
	start_ibsim "$spec"
	background weft-sim serve "$scratch/fabric.net"
	eventually weft-sim ctl status
	found=$(weft-sim exec -- ibnetdiscover | grep -E '^(\[|Switch|Ca)' | sort)
	same "$spec on ibsim" "$(ibsim-run ibnetdiscover | grep -E '^(\[|Switch|Ca)' | sort)" "$found"
	weft-sim ctl violations
	finish
done
