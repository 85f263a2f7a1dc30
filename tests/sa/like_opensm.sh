#!/bin/bash
# Asks OpenSM and then weftd the same things on one fabric, whose routes leave no choice.
# The answers must be equal, apart from the differences that are listed at the end.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sa/lib.bash"

one_line_a_record() {
	awk -v name="$1" '/^[A-Z]/ { printf "\n%s", name } { gsub(/\.\.+/, "="); $1 = $1; printf " %s", $0 }
		END { print "" }'
}

ask() {
	local peer switch query
	peer=$(lid_of h3) switch=$(lid_of leaf0)
	on h1 raw-queries "$peer" "$switch"
	for query in NR PIR SWIR LR GIR PKTR SL2VL VLAR LFTR MCMR SR IIR -s '-g --smkey 0' \
		'PR --pkey 0xffff' "--src-to-dst $switch:$peer"; do
		# shellcheck disable=SC2086 # a query may have an argument
		on h1 saquery --smkey 1 -t 30000 $query | one_line_a_record "saquery-${query%% *}"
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
wait "$opensm" 2>/dev/null || true
start_weftd h0 --qos -P partitions.conf
ask | sort >weft.txt
no_violations

count_differences() {
	comm -3 opensm.txt weft.txt | wc -l
}

# intended REASON SED_SCRIPT: takes one difference out of both files. It must have been there.
intended() {
	local before file
	before=$(count_differences)
	for file in opensm.txt weft.txt; do
		sed -E "$2" "$file" | sort -o "$file"
	done
	(($(count_differences) < before)) || fail "this difference is gone: $1"
}

intended 'weftd says "unsupported" where OpenSM lets the requester time out' \
	'/^(unknown-attribute|node-set) /d'
intended 'weftd advertises the rates up to NDR, and not the optional records that it lacks' \
	's/^(class 010226).*/\1/'
intended 'weftd returns the ServiceID, which OpenSM does only with a QoS policy' \
	's/^(path-mask-...f) 01060000 00001234/\1 00000000 00000000/'
intended 'weftd has a path to a group without members, which OpenSM has not' \
	'/^path-to-group /d'
intended 'with the SA key, weftd lists groups without members too' \
	'/^(member-table|saquery-MCMR) /d'
intended 'a new group has the lifetime of the subnet and the scope of its MGID, and not zeros' \
	'/^(create|join-more|get-group) /s/ffff83.. 00000000 ./ffff83/'
intended 'the reply to a leave is the group with the state that is left, and not the request' \
	'/^leave-(broadcast|in-part) ff/s/ 00000b1.*//'
intended 'weftd rounds LinearFDBTop up to a block, and shows the MulticastFDBTop of the switch and not 0' \
	'/^switch-table 0/s/1000....(.*c000)..../\1/; s/(LinearFDBTop|MulticastFDBTop)=0x\w*//g'
intended 'OpenSM adds records of zeros for the lane tables that it has not set' \
	'/^(lanes|arbitration)-table(-without-key)? method/d; /^(lanes|arbitration)-table \w+( 0{8})+$/d
	/^saquery-SL2VL.*VL:( 0\|){16}/d; /^saquery-VLAR.*Block=.( VL :( 0\|)+ Weight:( 0\|)+)+ *$/d'
intended 'the two leave out different P_Key blocks that are empty, and OpenSM numbers them little-endian' \
	'/^pkeys-table(-without-key)? method/d; /^pkeys-table \w+ \w+( 0{8})+$/d
	/^saquery-PKTR.*Table:( +0x0000)+ *$/d'
intended 'between switches nothing is enforced, so weftd neither writes nor reads P_Keys there' \
	'/^pkeys-table \w+ 0[1-3]000000 ffff0000/d; /^saquery-PKTR.*Port=[1-3] .*: 0xffff 0x0000/d'
same 'what weftd answers' "$(cat opensm.txt)" "$(cat weft.txt)"
