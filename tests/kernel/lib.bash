# What the kernel scenarios share. They run in the guest, where each external node of weft-sim is a
# device with the node's name, and an IPoIB host is a network namespace with that name.
# shellcheck source=tests/lib.bash
. /tests/lib.bash

export WEFT_SIM_SOCKET=$scratch/socket
declare -A pid_of=() number_of=()

show_logs() {
	local log
	for log in "$scratch"/*.log; do
		echo "--- ${log##*/}"
		tail -n 15 "$log" | cut -c 1-240
	done
}
trap 'echo "FAIL: line $LINENO: $BASH_COMMAND"' ERR
# The guest is about to end, and with it all that the scenario started.
trap 'case $? in 0 | 77) ;; *) show_logs ;; esac' EXIT

# ok TEXT: what the scenario has shown up to here.
ok() {
	echo "ok: $*"
}

# control TEXT COMMAND...: a negative control. The check must fail, or it proves nothing elsewhere.
control() {
	if ("${@:2}") >"$scratch/last" 2>&1; then
		fail "the control passed, but $1: $(cat "$scratch/last")"
	fi
	echo "control: $1"
}

with_weft() {
	[ "${manager:?}" = weft ]
}

# only_with_weft REASON: ends the scenario under OpenSM.
only_with_weft() {
	with_weft || { echo "skipped: $1" && exit 77; }
}

# The fabric

# serve 'FABRIC OPTION...' NODE...: the nodes become devices of this kernel.
serve() {
	local node words
	read -ra words <<<"$1"
	for node in "${@:2}"; do
		words+=(--external "$node")
	done
	weft-sim serve "${words[@]}" 2>"$scratch/sim.log" &
	for node in "${@:2}"; do
		eventually has_device "$node"
	done
}

has_device() {
	grep -qx "$1" /sys/class/infiniband_mad/issm*/ibdev
}

# port_file NODE NAME: such as lid or pkeys/0.
port_file() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

lid_of() {
	echo $(($(port_file "$1" lid)))
}

guid_of() {
	local gid
	gid=$(port_file "$1" gids/0)
	gid=${gid//:/}
	echo "0x${gid:16}"
}

are_active() {
	local node
	for node; do
		[ "$(port_file "$node" state)" = '4: ACTIVE' ] || return
	done
}

# The simulator's judge. OpenSM's minhop may leave a credit loop, which is its last point.
fabric_is_right() {
	if with_weft; then
		weft-sim ctl check "$@"
	else
		prints '^(All cabled ports|a credit loop)' weft-sim ctl check "$@"
	fi
}

# hop NODE NODE N: prints the Nth switch on the route between them, and the port by which it leaves.
hop() {
	weft-sim ctl route "$1" "$2" | awk -v line=$(($3 + 1)) 'NR == line { gsub(/"/, ""); print $1, $3 }'
}

# Managers

# start_manager NODE FLAG...: weftd or OpenSM, which take the same flags.
start_manager() {
	local state=$scratch/$1.state
	mkdir -p "$state"
	if with_weft; then
		weftd --state-dir "$state" -g "$(guid_of "$1")" "${@:2}" 2>>"$scratch/$1.log" &
	else
		OSM_CACHE_DIR=$state OSM_TMP_DIR=$state opensm -g "$(guid_of "$1")" -d 2 \
			-f "$scratch/$1.log" "${@:2}" >/dev/null &
	fi
	pid_of[$1]=$!
}

# stop_manager NODE [SIGNAL]
stop_manager() {
	kill -"${2:-TERM}" "${pid_of[$1]}"
	wait "${pid_of[$1]}" 2>/dev/null || [ "${2-}" = KILL ] || fail "the manager exited with $?"
}

# weft_on NODE COMMAND...: for the weftd there.
weft_on() {
	weft --state-dir "$scratch/$1.state" "${@:2}"
}

# has_state NODE STATE: its manager's, as the stock sminfo names it.
has_state() {
	prints "SMINFO_$2" sminfo -C "$1" -D 0
}

# converges NODE: under the manager there.
converges() {
	if with_weft; then
		weft_on "$1" status --wait 120 >"$scratch/last" || fail "$(cat "$scratch/last")"
	else
		eventually has_state "$1" MASTER
		eventually saquery -C "$1" -c
	fi
	eventually fabric_is_right "$1"
}

# Hosts

# on NODE COMMAND...
on() {
	ip netns exec "$@"
}

# ipv4_of NODE [NETWORK] and ipv6_of NODE [NETWORK]
ipv4_of() {
	echo "10.${2:-0}.0.${number_of[$1]}"
}

ipv6_of() {
	echo "fd00:${2:-0}::${number_of[$1]}"
}

# raise_interface NODE INTERFACE NETWORK
raise_interface() {
	ip -n "$1" -batch - <<-END
		address add $(ipv4_of "$1" "$3")/24 dev $2
		address add $(ipv6_of "$1" "$3")/64 dev $2 nodad
		link set $2 up
	END
}

# Prints the name of NODE's IPoIB interface, whose address ends with the port's GUID.
find_interface() {
	local guid file address
	guid=$(guid_of "$1")
	for file in /sys/class/net/*/address; do
		address=$(<"$file")
		[[ ${address//:/} != *"${guid#0x}" ]] || { basename "${file%/*}" && return; }
	done
	return 1
}

# add_hosts NODE...: each gets its IPoIB interface, named after it, in network 0.
add_hosts() {
	local node
	for node; do
		if [ -z "${number_of[$node]-}" ]; then
			number_of[$node]=$((${#number_of[@]} + 1))
			ip netns add "$node"
			# To look for a router, IPv6 joins a group at odd moments. A join that falls into
			# a takeover waits 3 s, and here all hosts wait with it: they share one kernel.
			ip netns exec "$node" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations'
		fi
		eventually find_interface "$node"
		ip link set "$(<"$scratch/last")" netns "$node" name "$node"
		raise_interface "$node" "$node" 0
	done
}

# add_child NODE N: the interface pN, in network N, for the partition with P_Key N.
add_child() {
	ip -n "$1" link add link "$1" name "p$2" type ipoib pkey "$(printf %#x $((0x8000 + $2)))"
	raise_interface "$1" "p$2" "$2"
}

# has_carrier NODE [INTERFACE]: it has joined its broadcast group.
has_carrier() {
	prints LOWER_UP ip -n "$1" link show "${2:-$1}"
}

# pings NODE ADDRESS [FLAG...]
pings() {
	on "$1" ping -n -c 1 -W 2 "${@:2}"
}

# reach NODE NODE [NETWORK]: over IPv4 and IPv6. They forget each other first, so it needs multicast.
reach() {
	ip -n "$1" neighbour flush all
	ip -n "$2" neighbour flush all
	pings "$1" "$(ipv4_of "${@:2}")" && pings "$2" "$(ipv6_of "$1" "${@:3}")"
}

# start_ping NODE NODE [NETWORK]: ten a second, until the scenario ends.
start_ping() {
	: >"$scratch/ping"
	ip netns exec "$1" ping -n -i 0.1 "$(ipv4_of "$2" "${3-0}")" >>"$scratch/ping" 2>&1 &
	eventually ping_goes_on
}

replies() {
	grep -c 'bytes from' "$scratch/ping" || true
}

# Whether the running ping gets new replies. It watches for two seconds.
ping_goes_on() {
	local before
	before=$(replies)
	sleep 2
	(($(replies) >= before + 5))
}

# lost_pings: of those up to the last that was answered.
lost_pings() {
	awk -F 'icmp_seq=' '/bytes from/ && !/DUP/ { last = $2 + 0; replies++ } END { print last - replies }' \
		"$scratch/ping"
}
