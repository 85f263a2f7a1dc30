# Elections against OpenSM, handovers each way, and the migration of docs/failover.md and back.
# shellcheck shell=bash source=opensm_peer.bash
. "${top_srcdir:?}/tests/ibsim/opensm_peer.bash"

# master_is NAME: by the word of the manager that a host's port names.
master_is() {
	local guid
	guid=$(on "$1" ibstat -p)
	prints "sm guid 0x0*${guid#0x0}, .* SMINFO_MASTER" on h1 sminfo
}

# hosts_follow NAME: every host has been told of it.
hosts_follow() {
	local port
	for port in $(lids | cut -d' ' -f2); do
		prints "^SMLid:\.+$(lid_of "$1")$" on h1 smpquery portinfo "$port" || return
	done
}

lid_of() {
	on "$1" smpquery -D portinfo 0 | sed -n 's/^Lid:\.*//p'
}

# wins NAME
wins() {
	eventually hosts_follow "$1"
	eventually master_is "$1"
	same "the LIDs under $1" "$first_lids" "$(lids)"
}

opensm_is_standby() {
	eventually prints SMINFO_STANDBY on h1 sminfo "$(lid_of "$1")"
}

end() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null || true
}

start_ibsim ft2 3 2 2
start_opensm h5 -R updn,minhop
eventually grep -q 'SUBNET UP' "$opensm_log"
first_lids=$(lids)

echo "The migration: weftd starts as a standby, and its priority is raised."
echo 'sm_priority 5' >>"${opensm_log%/*}/conf"
kill -HUP "$opensm"
eventually prints 'priority 5 ' on h1 sminfo
start_weftd h3
daemon=$!
eventually weftd_is standby
eventually prints "Standby: +copy of the master's state" weft status
prints 'Master: +"h5": its priority, 5, is the highest' weft status
prints '"smp_sets": 0,' weft status --json
exits 2 '0 to 15' weft priority 16
prints 'is 9; it was 0' weft priority 9
prints '^9$' weft priority
converges
wins h3
opensm_is_standby h5
sql_is 0 "SELECT count(*) FROM events WHERE kind = 'link_down'"

echo "And back, by priority and by a clean stop."
weft priority 1
wins h5
eventually weftd_is standby
weft priority 9
wins h3
opensm_is_standby h5
kill "$daemon"
wait "$daemon" || fail "weftd exited with $? on SIGTERM"
grep -q 'handing over to "h5"' "$WEFT_STATE_DIR.log"
wins h5

echo "Of equals, the lower GUID wins: first weftd, then another OpenSM."
start_weftd h3 -p 5
wins h3
opensm_is_standby h5
end "$opensm"
start_opensm h0 -p 5
wins h0
eventually weftd_is standby

echo "The end of OpenSM is seen, and not waited out."
end "$opensm"
wins h3
grep -q 'the master on "h0" .* is no longer running' "$WEFT_STATE_DIR.log"
lacks handover_failed weft sql 'select kind from events' || fail "a handover went wrong"
