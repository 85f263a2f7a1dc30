#!/bin/bash
# Every flag in the installed OpenSM's help, and every key that it writes, is honoured, has a stated
# reason for having no effect, or is refused as unsafe. And an init script can start weftd.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"
export OSM_CACHE_DIR=$scratch LC_ALL=C

echo '# nothing' >blank.conf
echo 0x1 >guids
echo 'Default=0x7fff: ALL=full;' >partitions
printf 'qos-ulps\ndefault: 0\nend-qos-ulps\n' >policy
echo '* *' >routes

# settings PROGRAM FLAG...: the "key value" lines that it writes. What it says is in the file said.
settings() {
	rm -f written
	"$1" -F blank.conf "${@:2}" -c written >said 2>&1 || return
	grep '^[a-z]' written | sort || true
}

# Hexadecimal and decimal numbers are made alike.
plain() {
	local key value
	while read -r key value; do
		[[ ! $value =~ ^0x[0-9a-f]{1,16}$ ]] || value=$((value))
		echo "$key $value"
	done
}

# The reason under which weft.conf(5) lists a key that has no effect.
has_reason() {
	grep -qx "$1[,.]" <(sed -n '/^\.SH KEYS WITHOUT EFFECT/,/end of what/p' "$top_srcdir/man/weft.conf.5")
}

# argument_for HELP-LINE
argument_for() {
	case $1 in
	--routing_engine*) echo updn ;;
	--console,*) echo local ;;
	--part_enforce*) echo in ;;
	--Pconfig*) echo partitions ;;
	--qos_policy_file*) echo policy ;;
	--prefix_routes_file*) echo routes ;;
	--guid,* | --subnet_prefix*) echo 0x12 ;;
	*\<*file* | *\<*dir*) echo guids ;;
	*\<*) echo 2 ;;
	esac
}

# check_flag FLAG [ARGUMENT]: it must come to the same keys as in OpenSM.
check_flag() {
	local changes key value ours
	changes=$(comm -13 stock <(settings opensm "$@") | plain)
	if ! ours=$(settings weftd "$@" | plain); then
		prints 'would show the key in the process list; put (sm|cc)_key in' cat said ||
			fail "weftd refuses $*"
		return
	fi
	while read -r key value; do
		case $key in
		'' | daemon) ;; # -B is tried below
		log_flags | force_log_flush) [[ $1 =~ ^--?[vV] ]] || prints 'no effect' cat said ;;
		*) grep -qx "$key $value" <<<"$ours" || { has_reason "$key" &&
			prints "has no effect, like the key $key\. [A-Z].*\.$" cat said; } ||
			fail "$* sets $key to $value in OpenSM" ;;
		esac
	done <<<"$changes"
	[ -z "$changes" ] || compared=$((compared + 1))
}

settings opensm >stock
compared=0
while read -r line; do
	IFS=', ' read -ra spellings <<<"${line%%[<[(]*}"
	for flag in "${spellings[@]}"; do
		case $flag in
		--help | -h | -\? | --version) exits 0 weftd weftd "$flag" ;;
		--config | -F | --create-config | -c) ;; # every check uses them
		*)
			# shellcheck disable=SC2046 # there may be no argument
			check_flag "$flag" $(argument_for "$line")
			;;
		esac
	done
done < <(opensm --help | grep -e '^--[A-Za-z]')
for flags in -d0 -d1 -d3 -d10 '-maxsmps 8' '-console local' -Qr; do
	# shellcheck disable=SC2086
	check_flag $flags
done
((compared > 90)) || fail "only $compared flags were compared"
exits 0 'is valid' weftd -F /dev/null --check-config
: >emptied.conf
exits 1 'the file is empty' weftd -F emptied.conf --check-config
exits 1 'cannot create blank.conf: File exists' weftd -c blank.conf

# Each key, as OpenSM writes it.
settings opensm -k 2 >opensm.conf
settings weftd -F opensm.conf >ours
lacks 'unknown|asks for' cat said ours || fail 'weftd does not take all keys of OpenSM'
same 'the mode of a file with a key' 600 "$(stat -c %a written)"
while read -r key value; do
	grep -qxF "$key $value" ours || has_reason "$key" || fail "$key is dropped without a reason"
done <opensm.conf
(($(wc -l <opensm.conf) > 140)) || fail 'the keys were not found'

# As on RHEL, where the files are in /etc/rdma.
on_rhel() {
	unshare -rm sh -c 'mount -t tmpfs none /etc && cp -r rdma /etc && exec "$@"' - "$@"
}
mkdir rdma
echo 'sm_priority 7' >rdma/opensm.conf
if on_rhel true 2>/dev/null; then
	exits 0 '/etc/rdma/opensm.conf is read' on_rhel weftd -F /etc/opensm/opensm.conf -c found
	prints '^sm_priority 7' cat found
	exits 0 '/etc/rdma/opensm.conf: .* unless -F' on_rhel weftd --check-config
	echo 'a=1: ALL=ful1;' >rdma/partitions.conf
	exits 1 '/etc/rdma/partitions.conf:1' on_rhel weftd -F /etc/opensm/opensm.conf --check-config
fi

# -B returns once weftd runs, and with its status if it cannot.
serve star 3
: >roots
same 'what a start prints' '' "$(on h0 weftd -B --pidfile pid -R updn -a roots -A -e 2>said)"
children+=("$(cat pid)")
eventually weft status --wait 60
prints 'roots: root_guid_file has no GUID' cat said
eventually grep -q . "$WEFT_STATE_DIR/weftd.log"
exits 1 'another weftd' on h1 weftd --daemon --pidfile pid
kill "$(cat pid)"
eventually test ! -e pid
