# weftd with its HTTP server on a free loopback port, on weft-sim.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

export no_proxy='*'

echo 'perfmgr_sweep_time_s 1' >"$scratch/weftd.conf"

# Starts weftd with $scratch/weftd.conf, and sets $url, which ends with a slash, and $port.
start_http() {
	start_weftd -F "$scratch/weftd.conf" --http-address 0
	url=$(status_json | jq -r .http_url)
	port=${url##*:}
	port=${port%/}
}

# get PATH [CURL FLAG...]
get() {
	curl --silent --show-error --globoff --max-time 100 "${@:2}" "$url$1"
}

# status PATH [CURL FLAG...]
status() {
	get "$1" --output /dev/null --write-out '%{http_code}' "${@:2}"
}

# passes N: whether so many passes over the counters are done.
passes() {
	status_json | jq -e ".perfmgr.passes >= $1"
}

# needs PROGRAM...: skips the test without them.
needs() {
	local program
	for program; do
		command -v "$program" >/dev/null || {
			echo "SKIP: $program is not installed"
			exit 77
		}
	done
}

# A description that would break out of a label, a JSON string or a page.
# shellcheck disable=SC2034
hostile_name='<img src=x onerror=alert(1)> "a\b",c="{}'
