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
