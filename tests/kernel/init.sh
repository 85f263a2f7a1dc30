#!/bin/bash
# The guest's first process: runs $scenario, prints the verdict and powers off. For a scenario that
# asks for systemd it makes way, and runs again as scenario.service.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/ top_srcdir=
script=/tests/kernel/scenarios/${scenario:?}.sh

# systemd cannot give a service mounts of its own on the kernel's first file system.
start_systemd() {
	echo root:x:0:0::/:/bin/sh >/etc/passwd
	echo ID=debian >/etc/os-release
	: >/etc/machine-id
	mkdir /new
	mount -t tmpfs -o mode=755 root /new
	for entry in /*; do
		[ "$entry" = /new ] || cp -a "$entry" /new
	done
	exec switch_root /new /usr/lib/systemd/systemd --unit=scenario.service --show-status=no
}

if [ $$ = 1 ]; then
	! grep -q '^# Boots with systemd' "$script" || start_systemd
	mount -t proc proc /proc
	mount -t sysfs sysfs /sys
	mount -t debugfs debugfs /sys/kernel/debug
	mount -t devtmpfs devtmpfs /dev
	ln -s /proc/self/fd /dev/fd
	modprobe -a ib_umad ib_ipoib rdma_ucm
fi
chmod 1777 /tmp /var/tmp
modprobe softib

bash "$script"
status=$?
if dmesg | grep -A 30 -E 'BUG:|WARNING: CPU'; then
	status=1
fi
case $status in
0) echo "verdict: PASS" ;;
77) echo "verdict: SKIP" ;;
*) echo "verdict: FAIL" ;;
esac
# This waits until the console has sent everything.
stty -F /dev/ttyS0 sane
busybox reboot -f
