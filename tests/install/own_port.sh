# Which port weftd takes on a host with two subnets, and that a state folder stays with its own.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

cat >"$scratch/fabric.net" <<'END'
Ca 2 "server"
[1] "left"[1]
[2] "right"[1]

Ca 1 "spare"
[1] "left"[2]

Switch 2 "left"
[1] "server"[1]
[2] "spare"[1]

Switch 2 "right"
[1] "server"[2]
END
serve "$scratch/fabric.net"

# start NODE FLAG...: without waiting for the subnet.
start() {
	background weft-sim exec --host "$1" -- weftd "${@:2}" 2>>"$scratch/weftd.log"
	weftd=$!
	eventually test -S "$WEFT_STATE_DIR/status.sock"
}

stop() {
	kill "$weftd"
	wait "$weftd"
}

manages() {
	exits 0 "^Port: +mlx5_0 port $1," weft status --wait 120
	sql_is "$2" 'SELECT name FROM switches' || fail "the database is not of the subnet $2"
}

# No port has link at the start, and the second gets it first.
weft-sim ctl retrain server 1 3600s
weft-sim ctl retrain server 2 3600s
start server
eventually prints '^State: +discovering' weft status
stop
start server
weft-sim ctl retrain server 2 0
manages 2 right
stop

# Now the folder is that port's, also while only the other has link.
weft-sim ctl retrain server 1 0
weft-sim ctl retrain server 2 3600s
start server
eventually prints 'mlx5_0 port 2 has no link' weft status
prints '^2: INIT' on server cat /sys/class/infiniband/mlx5_0/ports/1/state
weft-sim ctl retrain server 2 0
manages 2 right
stop
start server --device mlx5_0
manages 2 right
own=$(status_json | jq -r .guid)
stop

# The port is not there at all.
start spare
eventually prints "waiting for the port $own.*-g" weft status
exits 1 "waiting for the port $own" weft status --wait 1
stop
exits 1 "waiting for the port $own" on spare weftd --once
exits 1 "waiting for the port $own" on spare weftd --once --port 1

# A subnet that the folder was moved away from is not its own any more.
start server --port 1
manages 1 left
stop
start server --port 2
manages 2 right
stop
exits 1 "waiting for the port $own" on spare weftd --once

# Naming another port moves the folder, for good.
start server --port 1
manages 1 left
stop
start server
manages 1 left
stop

# In place of a port that has gone, it takes one that leads into the same subnet.
start spare
exits 0 "GUID $(on spare weft ibstat -p)" weft status --wait 120
no_violations
