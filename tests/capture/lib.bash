# A fabric and its replay, side by side.
register=$PWD/tests/capture/register
# shellcheck source=../config/lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

# in_replay COMMAND...: on the replay instead of the original.
in_replay() {
	WEFT_SIM_SOCKET=$scratch/replay WEFT_STATE_DIR=$scratch/replay-state "$@"
}

# replay FILE OPTION...: in place of the last one. Its process number is then in $replayer.
replay() {
	[ -z "${replayer-}" ] || stop "$replayer"
	rm -rf "$scratch/replay-state"
	in_replay serve "$@" 2>>"$scratch/replay.log"
	replayer=$!
}

# stop PROCESS: it must exit with 0, which a simulator does only if it saw no violation.
stop() {
	kill "$1"
	wait "$1" || fail "process $1 exited with $?: $(cat "$scratch/replay.log")"
}

# alike COMMAND...: it must succeed on both, and print the same, which must be something.
alike() {
	local original copy
	original=$("$@") || fail "$* failed on the original"
	copy=$(in_replay "$@") || fail "$* failed on the replay"
	[ -n "$original" ] || fail "$* printed nothing"
	same "$*" "$original" "$copy"
}

# count_of NAME: a number of ctl status.
count_of() {
	weft-sim ctl status | awk -v name="$1" '$1 == name { print $2 }'
}

# sent NODE gets|sets
sent() {
	weft-sim ctl --json sent "$1" | jq -e ".$2"
}

hosts_are_settled() {
	[ "$(count_of settled_hosts)" = "$(count_of linux_hosts)" ]
}

# opensm_on NODE FLAG...: with opensm.conf, until the subnet is up.
opensm_on() {
	mkdir -p cache
	echo 'force_log_flush TRUE' >>opensm.conf
	OSM_CACHE_DIR=$scratch/cache OSM_TMP_DIR=$scratch background weft-sim exec --host "$1" -- \
		opensm -F opensm.conf -f cache/log "${@:2}" >/dev/null
	eventually grep -q 'SUBNET UP' cache/log
}

# registers NODE NAME KEY ALIAS [M_KEY]: see register.c.
registers() {
	on "$1" "$register" "${@:2}"
}

# seal: copies a capture that has been edited, with a new checksum.
seal() {
	grep -v '^{"sha256"' >"$scratch/unsealed"
	cat "$scratch/unsealed"
	printf '{"sha256":"%s"}\n' "$(sha256sum <"$scratch/unsealed" | cut -d' ' -f1)"
}
