# A user who may not open a device is told which, and what to do. libibumad itself reports only EIO.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
export WEFT_STATE_DIR=$scratch/state

# denied DEVICE COMMAND...
denied() {
	DENIED=/dev/infiniband/$1 LD_PRELOAD=$PWD/tests/sim/deny.so weft-sim exec -- "${@:2}"
}

serve star 2
advice='run as root, or give this user access to'
exits 1 "no permission to use mlx5_0 port 1; $advice /dev/infiniband/umad" denied umad weftd
exits 1 "cannot open /dev/infiniband/issm0: Permission denied; $advice it" denied issm weftd
no_violations
