# Flags that are refused, the keys and defaults that reach the wire, and the installed links.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=lib.bash
. "$top_srcdir/tests/classic/lib.bash"

check_refusals() {
	local tool
	for tool in "${tools[@]}"; do
		exits 2 'the flag -Z is not supported' weft "$tool" -Z
		exits 2 'the flag --nonsense is not supported' weft "$tool" --nonsense
		exits 0 "^  weft $tool" weft "$tool" --help
	done
	exits 2 'the flag --from is not supported' weft perfquery --from "$mixed"
	exits 2 'do not go with it' weft ibhosts -C mlx5_0 --from "$mixed"
	exits 2 'do not go with it' weft ibhosts -P 1 "$mixed"
	exits 2 'do not go with it' weft iblinkinfo -s 1 --from "$mixed"
	exits 2 'do not go with --json' weft ibnetdiscover -g --json
	exits 2 '--from does not hold' weft iblinkinfo -p --from "$mixed"
	exits 2 'cannot be reset' weft perfquery -c -R 1 1
	exits 2 'has no key "state"' weft ibnetdiscover --diffcheck port,state
	exits 2 'expected a GID' weft saquery --sgid 12
	exits 2 '--sl takes a number from 0 to 15' weft saquery -p --sl 16
	exits 2 'unexpected "3" for this record' weft saquery LFTR 1/2/3
	exits 2 '-S only answers' weft ibping -S -c 3
	exits 2 '-t takes a number' weft ibhosts -t soon
	exits 2 '-P needs a value' weft ibhosts -P
	exits 2 '-D takes a directed route' weft ibroute -D 0,,1
	exits 2 'the end of a range' weft perfquery 1 5-3
	exits 2 'unexpected argument "3"' weft ibtracert 1 2 3
	exits 2 'enable and disable do not go together' weft ibportstate 1 1 enable disable
}

check_keys() {
	on admin weft ibportstate -D 0,1,10,2,2 1 mkey 0x1234 mkeyprot 2 >/dev/null
	prints 'route 0,1,10,2,2\) does not answer' on admin weft ibhosts -t 400
	prints 'old qib0' on admin weft ibhosts -y 0x1234
	echo 'm_key=0x1234 # of the old host' >"$scratch/ibdiag.conf"
	prints 'old qib0' on admin weft ibhosts -z "$scratch/ibdiag.conf"
	prints '^Mkey:\.*0x0*1234' on admin weft ibportstate -y 0x1234 -K -D 0,1,10,2,2 1
	echo 'Port=first' >"$scratch/ibdiag.conf"
	exits 255 'ibdiag.conf:1: the value of Port' on admin weft ibhosts -z "$scratch/ibdiag.conf"
}

# The tests run in the build folder.
check_links() {
	local root=$scratch/root folder tool
	MAKEFLAGS='' make -s install-classic-links DESTDIR="$root" bindir=/bin libexecdir=/libexec
	folder=$root/libexec/weft/classic
	install -D "$(command -v weft)" "$root/bin/weft"
	same "the links" "$(printf '%s\n' "${tools[@]}" | sort)" "$(ls "$folder")"
	for tool in "${tools[@]}"; do
		prints "^Usage: weft $tool " env PATH="$folder" "$tool" --help
	done
	same "ibswitches by its link" "$(on admin ibswitches | sort)" "$(on admin "$folder/ibswitches")"
	MAKEFLAGS='' make -s uninstall-classic-links DESTDIR="$root" libexecdir=/libexec
	same "what is left" "" "$(ls "$folder")"
}

check_refusals
serve "$mixed" --training 0
on admin weftd --once 2>"$scratch/log"
check_links
check_keys
