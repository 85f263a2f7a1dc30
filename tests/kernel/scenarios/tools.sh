# Weft's classic tools print what the stock ones print
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

# The stock ibnetdiscover begins with the time.
output_of() {
	"$@" 2>&1 | grep -v '^# Topology file' | sort
}

# agrees TOOL FLAG...
agrees() {
	"$@" >/dev/null || fail "the stock $* failed"
	same "$*" "$(output_of "$@")" "$(output_of weft "$@")"
}

serve 'ft3 4' h0 h5 h15
start_manager h0
converges h0
near=$(lid_of h5) far=$(lid_of h15)

agrees ibstat h5
agrees ibstatus h5
agrees ibnetdiscover -C h5 -p
agrees iblinkinfo -C h5 -l
agrees ibroute -C h5 -D 0,1
agrees ibtracert -C h5 "$near" "$far"
perfquery -C h5 "$far" 1 >"$scratch/counters"
same 'the counters that perfquery names' "$(cut -d : -f 1 "$scratch/counters")" \
	"$(weft perfquery -C h5 "$far" 1 | cut -d : -f 1)"
same 'the master' "$(sminfo -C h5 | cut -d , -f 1)" "$(weft sminfo -C h5 | cut -d , -f 1)"
ok 'ibstat, ibstatus, ibnetdiscover, iblinkinfo, ibroute, ibtracert, perfquery and sminfo agree'
control 'the output for another port differs' \
	same ibstat "$(output_of ibstat h5)" "$(output_of weft ibstat h15)"

for operation in NI ND PI PKeys SL2VL VLArb GI; do
	agrees smpquery -C h5 $operation "$far"
done
agrees smpquery -C h5 -D SI 0,1
agrees ibaddr -C h5
agrees ibaddr -C h5 -L "$far"
# The tables of nodes and of all paths take many segments.
for records in "" -c -s -g -m -x -p -D "PIR $far" LFTR "--src-to-dst $near:$far"; do
	# shellcheck disable=SC2086
	agrees saquery -C h5 $records
done
for operation in CP CI CK CS CT; do
	agrees ibccquery -C h5 $operation "$far"
done
# A switch has several shortest directed routes.
same dump_fts "$(output_of dump_fts -C h5 | sed 's/; 0[0-9,]* guid/ guid/' | sort)" \
	"$(output_of weft dump_fts -C h5 | sed 's/; 0[0-9,]* guid/ guid/' | sort)"
prints '^36 valid lids' weft dump_fts -C h5
ok 'smpquery, ibaddr, saquery, ibccquery and dump_fts agree'
control 'the records of another port differ' \
	same saquery "$(output_of saquery -C h5 "$near")" "$(output_of weft saquery -C h5 "$far")"

answers() {
	prints ' 2 received' "$@" -C h5 -c 2 -f "$far"
}
for server in ibping 'weft ibping'; do
	$server -S -C h15 &
	eventually answers ibping
	eventually answers weft ibping
	kill $!
	wait $! || true
done
ok 'each ibping answers the other'
control 'with no server, ibping gets no answer' answers weft ibping

weft ibportstate -C h5 "$far" 1 reset >/dev/null
eventually prints '^LinkDownedCounter:\.+1$' weft perfquery -C h5 "$far" 1
converges h0
ok 'weft ibportstate resets a link, and the manager brings it up again'
