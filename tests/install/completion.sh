# Bash completion offers commands, flags and node names, and runs nothing that a host calls itself.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=../../etc/completion.bash
. "$top_srcdir/etc/completion.bash"
export WEFT_STATE_DIR=$scratch/state

offers() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_weft || true
	printf '%s\n' "${COMPREPLY[@]}"
}

cd "$scratch"
serve star 3
# shellcheck disable=SC2016 # a name that is meant not to be expanded
weft-sim ctl describe h2 'h$(touch ran)'
on h0 weftd --once 2>/dev/null

same commands status "$(offers weft --state-dir x statu)"
same commands demo "$(offers weft-sim de)"
same flags --wait "$(offers weft status --wa)"
same flags --check-config "$(offers weftd --che)"
# shellcheck disable=SC2016
same names "$(printf '%s\n' 'h$(touch ran)' h0 h1)" "$(offers weft sminfo h | LC_ALL=C sort)"
[ ! -e ran ] || fail "a node's name was run"
