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
weft-sim ctl describe "$(on h0 weft ibswitches --json | jq -r '.[0].guid')" 'MF0;leaf1:MQM8700/U1'
on h0 weftd --once 2>/dev/null

same commands status "$(offers weft --state-dir x statu)"
same commands demo "$(offers weft-sim de)"
same flags --wait "$(offers weft status --wa)"
same flags --check-config "$(offers weftd --che)"
same flags --check-config "$(offers weftd -F weft.conf --che)"
same commands pull "$(offers weft-sim ctl --socket x pu)"
same formats slurm "$(offers weft export sl)"
same 'what is offered for a file' '' "$(offers weft ibhosts --from h)"
same names leaf1 "$(WEFT_STATE_DIR=nowhere offers weft --state-dir = state drain le)"
# shellcheck disable=SC2016
same names "$(printf '%s\n' 'h$(touch ran)' h0 h1)" "$(offers weft sminfo h | LC_ALL=C sort)"
[ ! -e ran ] || fail "a node's name was run"
