#!/bin/bash
# doctor with M_Keys, on a standby, beside a second master, and from a port without link.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

# start_on HOST SM_KEY FLAG...: its state folder is called HOST.
start_on() {
	printf 'perfmgr FALSE\nm_key 0x1234\nm_key_protection_level 2\nsm_key %s\n' "$2" >"$1.conf"
	echo "${more_settings-}" >>"$1.conf"
	chmod 600 "$1.conf"
	background weft-sim exec --host "$1" -- weftd -F "$1.conf" --state-dir "$1" "${@:3}" 2>>"$1.log"
}

serve ft2 2 2 2
export WEFT_STATE_DIR=$scratch/h0
start_on h0 0x77 -p 9
master=$!
weft status --wait 120 >last || fail "not converged: $(cat last h0.log)"

# The keys that weftd has stored will do, and so will -y. That its counters are off is no finding.
same 'a scan with stored keys' '["scan",[],[]]' \
	"$(scanning doctor --json | jq -c '[.source, .findings, .not_checked]')"
exits 1 'give its M_Key with -y' scanning --state-dir nowhere doctor -t 200
finds '' scanning --state-dir nowhere doctor -y 0x1234

# With a wrong key and none stored, the report is weftd's, and says so.
mkdir keyless
ln -s ../h0/status.sock ../h0/fabric.db keyless
exits 0 'a scan failed: .*M_Key.*as weftd knows it' scanning --state-dir keyless doctor -y 0x99 -t 200
prints '^Not checked: the forwarding .*the scan failed' cat output
prints 'does not answer to the M_Key given with -y' cat output
same 'the warnings without a device' '' "$(weft doctor 2>&1 >/dev/null)"

start_on h3 0x77
standby=$!
weft drain spine1 >/dev/null
weft-sim ctl degrade leaf1 3 1xEDR
expected='drained spine1
link_narrow leaf1:3'
eventually finds "$expected" weft --state-dir h3 doctor
finds "$expected" on h3 weft --state-dir h3 doctor
exits 1 '"spine1" is listed as drained' weft --state-dir h3 doctor
prints '^Not checked: lost and flapping links \(only the master' cat output
exits 0 'only the master, on "h0", records' weft --state-dir h3 events
kill "$standby"
wait "$standby"
weft undrain spine1 >/dev/null

# A name is no reason to drop a warning.
weft-sim ctl describe h2 'h2 is drained'
more_settings='allowed_sm_guids 0' start_on h2 0x78 # or it would stand by
rival=$!
eventually prints '^error +2 subnet managers are master at once: this weftd and "h2' weft doctor
eventually prints '^warning .*"h2 is drained".*its sm_key is not ours' weft doctor
same 'two masters in a scan' 1 "$(findings scanning doctor | grep -c '^two_masters h0 h2')"
kill "$rival" "$master"
wait "$rival" "$master"

# What is stored shows a sound fabric, but weftd is cut off from it.
weft-sim ctl pull leaf0 1
finds 'local_port h0:1' scanning doctor
start_on h0 0x77
eventually prints '^error +mlx5_0 port 1 has no link' weft doctor
finds 'local_port h0:1' scanning doctor
