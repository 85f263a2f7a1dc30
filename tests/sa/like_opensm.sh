#!/bin/bash
# Asks OpenSM and then weftd the same things on one fabric, whose routes leave no choice.
# The answers must be equal, but for the questions in differences.txt, where they must differ.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sa/lib.bash"

ask() {
	local peer switch query
	peer=$(lid_of h3) switch=$(lid_of leaf0)
	on h1 raw-queries "$peer" "$switch"
	for query in NR PIR SWIR LR GIR PKTR SL2VL VLAR LFTR PR MCMR SR IIR -s "--src-to-dst $switch:$peer"; do
		# shellcheck disable=SC2086 # a query may have an argument
		on h1 saquery --smkey 1 -t 30000 $query | sed "s/^/saquery-${query%% *} /"
	done
}

PATH=$PATH:$(dirname "$(command -v weftd)")/tests/sa
cat >partitions.conf <<-'EOF'
	Default=0x7fff, ipoib: ALL=full;
	storage=0x5, ipoib: ALL_CAS=full;
EOF
serve ft2 3 1 2
weft-sim ctl degrade spine0 2 4xFDR
weft-sim ctl degrade h5 1 1xQDR
start_opensm --qos -P partitions.conf
opensm=$!
ask | sort >opensm.txt
kill -KILL "$opensm"
start_weftd --qos -P partitions.conf
ask | sort >weft.txt
no_violations
[ -z "${KEEP-}" ] || cp opensm.txt weft.txt "$KEEP"
