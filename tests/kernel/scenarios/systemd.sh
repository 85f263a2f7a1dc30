# The packaged units and udev rule work under systemd, on a host with two subnets
# Boots with systemd.
# shellcheck shell=bash source=../lib.bash
. /tests/kernel/lib.bash

only_with_weft "the units are Weft's"

show_logs() {
	journalctl --no-pager -n 40 -o cat -u 'weftd*'
	cat "$scratch/sim.log"
}

as_user() {
	setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}

manages() {
	prints "^Port: +$1 port 1" weft status --wait 60 && are_active "$@"
}

is_gone() {
	! has_device "$1"
}

# The host has the adapters a1 and a2 in one subnet, and b1 in another.
cat >"$scratch/fabric.net" <<'END'
Ca 1 "a1"
[1] "left"[1]

Ca 1 "a2"
[1] "left"[2]

Ca 1 "b1"
[1] "right"[1]

Switch 2 "left"
[1] "a1"[1]
[2] "a2"[1]

Switch 2 "right"
[1] "b1"[1]
END

systemctl start weftd 2>/dev/null && fail 'the unit started with no adapter'
eventually prints 'no InfiniBand device found' journalctl -u weftd
serve "$scratch/fabric.net" a1 a2 b1
eventually manages a1 a2
ok 'the unit starts by itself once the adapters are there'

pid=$(systemctl show -P MainPID weftd)
same 'the user' "$(id -u weft)" "$(stat -c %u "/proc/$pid")"
prints 'CapEff:.0{16}' cat "/proc/$pid/status"
prints 'Seccomp:.2' cat "/proc/$pid/status"
same 'the devices' 'weft 660' "$(stat -c '%G %a' /dev/infiniband/{umad,issm}* | sort -u)"
as_user weft weft ibnetdiscover -C a1 >/dev/null
as_user nobody weft status >/dev/null
control 'a user outside the group cannot open a port' as_user nobody weft ibnetdiscover -C a1
ok 'weftd runs as the user weft with no capability, on devices that the udev rule gave it'

systemctl reload weftd
systemctl restart weftd
eventually manages a1 a2
ok 'reload and restart work inside the sandbox'

weft-sim ctl pull a2 1
weft-sim ctl power a1 off
eventually is_gone a1
eventually prints 'waiting for' weft status
control 'weftd does not move to another port while its own is away' are_active b1
weft-sim ctl power a1 on
eventually manages a1
weft-sim ctl mend a2 1
eventually manages a1 a2
ok 'after an adapter reset, weftd waits for its own port and manages the same subnet'

systemctl stop weftd
sqlite3 /var/lib/weft/fabric.db 'SELECT count(*) FROM hosts' >/dev/null
prints '^2$' as_user nobody weft sql -H 'SELECT count(*) FROM hosts'
ok 'anyone can read the database after sqlite3 has opened it'

systemctl start weft-observer
prints '^State: +observer' as_user nobody weft status --wait 60
systemctl stop weft-observer
ok "the observer's unit starts, and weft finds it with no flag"

rm -r /var/lib/weft
for node in a1 a2 b1; do
	weft-sim ctl pull $node 1
done
systemctl start weftd
eventually prints '^State: +discovering' weft status
weft-sim ctl mend b1 1
eventually manages b1
ok 'started before any port has link, weftd takes the first that gets one'

weft-sim ctl mend a1 1
weft-sim ctl mend a2 1
for node in a1 a2; do
	eventually prints INIT port_file $node state
done
exits 0 'a2 port 1 .*same subnet as a1 port 1' weft subnets --manage
eventually are_active a1 a2 b1
same 'the instances' "weftd@$(guid_of a1).service" \
	"$(basename /etc/systemd/system/multi-user.target.wants/weftd@*)"
weft --state-dir "/var/lib/weft/$(guid_of a1)" status --wait 60 >/dev/null
exits 0 'b1 port 1' weft subnets
weft-sim ctl check a1 >/dev/null
weft-sim ctl check b1 >/dev/null
ok 'weft subnets --manage starts one weftd for each subnet that has none'
