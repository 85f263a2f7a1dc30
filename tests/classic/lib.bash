# Runs a stock tool and Weft's side by side. Source tests/sim/lib.bash or tests/ibsim/lib.bash first.
# shellcheck shell=bash disable=SC2034,SC2154

mixed=${top_srcdir:?}/tests/classic/mixed.topo
host="admin mlx5_0"
tools=(ibnetdiscover ibhosts ibswitches ibrouters ibnodes iblinkinfo ibstat ibstatus sminfo perfquery
	ibqueryerrors ibping ibtracert ibroute dump_fts ibportstate ibaddr smpquery saquery ibccquery)

# Filters. Each takes out one thing that may differ.

exactly() {
	cat
}

# records PATTERN: sorts them; each starts at a line that matches.
records() {
	awk -v start="$1" '{ printf "%s%s", $0 ~ start ? "\n" : "\f", $0 }' | sort | tr '\f' '\n'
}

lines() {
	sort
}

topology() {
	sed 's/generated on .*/generated on DATE/' | records '^$'
}

# Each node's record keeps the chassis and the heading that it stands under.
grouped_topology() {
	awk '/generated on/ || !NF { next }
		/^(Chassis|Non-Chassis)/ { chassis = $0; part = "" }
		/^# (Spine|Line|Chassis)/ { part = $0 }
		{ print chassis "|" part "|" $0 }' | records '\\|(vendid|#|Chassis|Non-Chassis)'
}

nodes() {
	records '^[^ ]|^$'
}

# The tools' own MADs are traffic too.
traffic() {
	sed -E 's/^(Port[A-Za-z]*(Data|Pkts):\.*)[0-9]+$/\1N/
		s/(\[Port[A-Za-z]*(Data|Pkts)) == [^]]*/\1/g
		s/activity count [0-9]+/activity count N/'
}

nodes_and_traffic() {
	traffic | nodes
}

# A scan also tells the rate that a port without a cable reports, and what a link could do better.
as_stored() {
	sed -E "s/^(SW( +[^ ]+){3}) [^ ]+ [^ ]+ {36}'/\\1 '/; s/\\([^()]*Could be.*\\)$/( )/
		/generated on/d"
}

# Of several equally short directed routes to a switch, a scan may find any.
tables() {
	sed -E 's/(DR path slid 0; dlid 0;) [0-9,]+/\1 ROUTE/' | records '^(Uni|Multi)cast'
}

clocks() {
	sed -E 's/((Time[Ss]tamp:|ActCount)\.+)[0-9]+/\1N/'
}

times() {
	sed -E 's/[0-9]+\.[0-9]{3}\b/T/g; s/time [0-9]+ ms/time T ms/'
}

# outcome FILTER COMMAND...: its standard output through the filter, and its exit status.
outcome() {
	local status=0
	on "$host" "${@:2}" >"$scratch/stdout" 2>"$scratch/stderr" || status=$?
	"$1" <"$scratch/stdout"
	echo "exit status $status"
}

# agree FILTER TOOL ARGUMENT...
agree() {
	local stock
	stock=$(outcome "$@")
	[ -s "$scratch/stdout" ] || fail "the stock ${*:2} printed nothing: $(cat "$scratch/stderr")"
	same "${*:2}" "$stock" "$(outcome "$1" weft "${@:2}")"
}

# both_fail TOOL ARGUMENT...: with the same status and standard output, and ours says why.
both_fail() {
	local stock
	stock=$(outcome exactly "$@")
	[[ $stock != *"exit status 0" ]] || fail "the stock $* did not fail"
	same "$*" "$stock" "$(outcome exactly weft "$@")"
	[ -s "$scratch/stderr" ] || fail "weft $* failed without a reason"
}

# means FILTER "STOCK COMMAND" ARGUMENT...: weft, given the arguments, prints what that command does.
means() {
	# shellcheck disable=SC2086
	same "weft ${*:3}" "$(outcome "$1" $2)" "$(outcome "$1" weft "${@:3}")"
}

# json_is EXPECTED QUERY ARGUMENT...
json_is() {
	same "weft ${*:3} | jq '$2'" "$1" \
		"$({ on "$host" weft "${@:3}" --json 2>"$scratch/stderr" || true; } | jq -c "$2")"
}
