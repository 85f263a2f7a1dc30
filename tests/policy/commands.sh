# weft policy, backup and restore, with real daemons.
# shellcheck shell=bash source=../config/lib.bash
. "${top_srcdir:?}/tests/config/lib.bash"

cd "$scratch"
serve ft2 2 1 3
with_guids p.conf <<<'Default=0x7fff, ipoib: ALL; red=1: @h1=full, @h2=full, @h3=full, 0x99;'
(umask 077 && printf '%s\n' 'm_key 0x7765667421' 'lmc 1' >site.conf)
start_weftd h0 -F site.conf -P p.conf
master=$!
exits 0 '^ +lmc +1$' weft policy
exits 0 '^  absent +0x0000000000000099$' weft partitions red
exits 2 'no item "colour"' weft policy show colour
exits 1 'no generation 7' weft policy revert 7

weft policy show partitions >shown.conf
cp shown.conf p.conf
exits 0 'would change nothing' weft reload --dry-run
sed -i "s/ $(guid_of h2)=full,//" p.conf
LOGNAME=alice SUDO_USER=alice exits 0 'The policy is now generation 2' weft reload
eventually prints '"h2".* has lost red 0x0001 through a reload, by alice' weft events
exits 0 '^ +2  .*a reload, by alice .* on "h0"' weft policy
exits 0 "$(guid_of h2)" weft policy --generation 1 show partitions
exits 0 '"h2".* gains full membership of red' weft policy revert 1 --dry-run
weft drain leaf1:4 --force --wait 1 >/dev/null || true

exits 1 'is not an earlier backup' weft backup p.conf
exits 0 '^Backed up' weft backup saved
exits 0 '^Backed up' weft backup saved
same "the backup's mode" 600 "$(stat -c %a saved)"
exits 1 'another weftd is using' weft restore --force saved
lid=$(lid_of h2)
kill "$master"
wait "$master"
exits 1 'add --force' weft restore saved
head -c 20000 saved >short
exits 1 'damaged|not a usable backup' weft restore --force short
head -c -1 saved >short
exits 1 'short is (cut short|damaged)' weft restore --force short
exits 1 'not made by weft backup' weft restore --force "$WEFT_STATE_DIR/fabric.db"

# On another host, with no settings, for a fabric that has forgotten everything.
export WEFT_STATE_DIR=$scratch/moved
exits 0 '^Restored' weft restore saved
same "the keys' mode" 600 "$(stat -c %a moved/keys)"
! grep -qa 7765667421 moved/fabric.db || fail 'the database has the M_Key'
for node in h1 h2 h3; do
	weft-sim ctl reboot $node
done
start_weftd h4
moved=$!
exits 0 '^Generation 3' weft policy
exits 0 '^ +drained +the cable' weft policy
eventually prints "^$lid$" lid_of h2
weft status --wait 60
prints 0x8001 on h4 smpquery -y 0x7765667421 pkeys "$(lid_of h1)"
lacks 0x8001 on h4 smpquery -y 0x7765667421 pkeys "$lid"
exits 0 '^Applied' weft policy revert 1
prints 0x8001 on h4 smpquery -y 0x7765667421 pkeys "$lid"

# An old backup does not turn the live fabric back.
exits 0 '^Backed up' weft backup saved
exits 0 '^Applied' weft policy revert 2
kill "$moved"
wait "$moved"
exits 0 '^Restored' weft restore --force saved
start_weftd h4
exits 0 'may have missed a change' weft status
lacks 0x8001 on h4 smpquery -y 0x7765667421 pkeys "$lid"
