# Several weftd on weft-sim, each with a state folder and an HTTP server of its own. In
# "ft2 LEAVES 4 4", leafN has hosts 4N to 4N+3 on ports 1 to 4, and its port 5+M leads to spineM.
# shellcheck source=../operator/lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

export no_proxy='*'
declare -A pid_of=()
printf '%s\n' 'sweep_interval 1' 'http_address 0' >>weftd.conf

# at NODE COMMAND...: for the weftd there.
at() {
	WEFT_STATE_DIR=$scratch/$1 "${@:2}"
}

# launch NODE FLAG...
launch() {
	at "$1" background weft-sim exec --host "$1" -- weftd -F weftd.conf "${@:2}" 2>>"$1.log"
	pid_of[$1]=$!
}

# halt NODE [SIGNAL]
halt() {
	kill -"${2:-TERM}" "${pid_of[$1]}"
	wait "${pid_of[$1]}" 2>/dev/null || [ "${2-}" = KILL ] || fail "weftd on $1 exited with $?"
}

# get PATH
get() {
	curl -sSf "$(status_json | jq -r .http_url)$1"
}

sent() {
	weft-sim ctl sent "$1" --json | jq ".$2"
}

# lists KIND SEVERITY NAME: whether the JSON on standard input has such a finding.
lists() {
	jq -e --arg kind "$1" --arg severity "$2" --arg name "$3" \
		'any(.findings[]; .kind == $kind and .severity == $severity and (.message | contains($name)))'
}

# shellcheck disable=SC2120 # the flags are optional
doctor_json() {
	{ weft doctor --json "$@" || true; } | grep .
}

# shows KIND SEVERITY NAME [EVENT]: whether all five outputs have a finding that names NAME.
shows() {
	doctor_json | lists "$@" && get api/findings | lists "$@" &&
		status_has ".health.kinds.$1.$2 > 0" && ! weft status >status.txt &&
		grep "^Problem:" status.txt | grep -F -- "$3" &&
		weft events --problems --kind "${4:-$1}" -n 0 | grep -F -- "$3" &&
		get metrics | grep "^weft_findings{kind=\"$1\",severity=\"$2\"} [1-9]" &&
		get metrics/summary | grep "^weft_finding_info{.*kind=\"$1\",severity=\"$2\""
}

is_healthy() {
	status_has '.health.current and .health.errors + .health.warnings == 0 and .perfmgr.passes >= 2' &&
		weft status && weft doctor && get metrics | grep -x 'weft_problems 0'
}
