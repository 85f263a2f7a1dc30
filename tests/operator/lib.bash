# The operator's commands on weft-sim. In "ft2 8 4 2", leafN has hosts 2N and 2N+1 on ports 1 and 2,
# and its port 3+M leads to port 1+N of spineM.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
# shellcheck source=findings.bash
. "$top_srcdir/tests/operator/findings.bash"

cd "$scratch" || exit

echo 'perfmgr_sweep_time_s 1' >weftd.conf

# status_has JQ-CONDITION
status_has() {
	status_json | jq -e "$1"
}

# links_are N: whether weftd has stored so many, all Active.
links_are() {
	status_has ".settled and .database.current and .fabric.links == $1 and .fabric.active_links == $1"
}

# As a user with no device and no right to write anything. The build may be out of that user's reach.
# Such a user could not write the counts for scripts/coverage either.
unprivileged() {
	if [ "$(id -u)" != 0 ] || [ -n "${WEFT_COVERAGE-}" ]; then
		weft "$@"
		return
	fi
	[ -e "$scratch/weft" ] || install "$(command -v weft)" "$scratch/weft"
	chmod go+x "$scratch"
	setpriv --reuid 65534 --regid 65534 --clear-groups "$scratch/weft" "$@"
}

# On the origin, with its device.
scanning() {
	weft-sim exec -- weft "$@"
}
