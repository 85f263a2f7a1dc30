#!/bin/bash
# The demo from an installed tree that has been moved, as an ordinary user; and many clients.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

make -s install-exec install-attachPROGRAMS DESTDIR="$scratch/root" >/dev/null
installed=$(find "$scratch/root" -name weft-sim)
chmod a+rx "$scratch"
as_user=()
((EUID)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
exits 0 'Repaired in' env -i -C / PATH=/usr/bin:/bin "${as_user[@]}" "$installed" demo

# Each holds its node's issm and so its connection, until the test ends. IsSM is bit 1.
serve ft2 20 1 15
for ((host = 0; host < 300; host++)); do
	background weft-sim exec --host "h$host" -- sh -c 'exec sleep 600 3</dev/infiniband/issm0'
done
for ((host = 0; host < 300; host++)); do
	eventually prints 'a$' on "h$host" cat /sys/class/infiniband/mlx5_0/ports/1/cap_mask
done
same 'the hosts that a further client finds' 300 "$(on h7 ibhosts | wc -l)"
no_violations
