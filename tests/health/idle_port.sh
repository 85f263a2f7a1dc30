#!/bin/bash
# Two cables between two hosts are two subnets, and one manager sets up only the first.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/health/lib.bash"

cat >two.topo <<'END'
caguid=0x200
Ca 2 "H-0000000000000200" # "n0"
[1](201) "H-0000000000000300"[1](301)
[2](202) "H-0000000000000300"[2](302)

caguid=0x300
Ca 2 "H-0000000000000300" # "n1"
[1](301) "H-0000000000000200"[1](201)
[2](302) "H-0000000000000200"[2](202)
END
serve two.topo
launch n0
eventually at n0 shows unmanaged_port warning 'port 2 has link'
prints 'start the service weftd@0x0000000000000202' at n0 weft doctor
at second background weft-sim exec --host n0 -- weftd -g 0x202 2>second.log
eventually at n0 is_healthy
