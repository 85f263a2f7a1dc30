# A port without QP0, and a device that cannot be read.
# shellcheck shell=bash source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"

serve star 3
exits 1 'mlx5_0 port 1 has no QP0' weft-sim exec --no-qp0 -- weftd
exits 255 'mlx5_0 port 1 has no QP0' weft-sim exec --no-qp0 -- weft ibnetdiscover
exits 1 'does not allow subnet management' weft-sim exec --no-qp0 --split-smi -- weftd

start_weftd
background weft-sim exec --host h1 --no-qp0 --split-smi -- weft ibping -S
guid=$(on h1 weft ibstat -p)
for layout in --no-qp0 '--no-qp0 --split-smi'; do
	read -ra ping <<<"weft-sim exec --host h2 $layout -- weft ibping -c 1"
	eventually prints ' 1 received' "${ping[@]}" "$(lid_of h1)"
	exits 0 ' 1 received' "${ping[@]}" -G "$guid"
	exits 255 'has no QP0' "${ping[@]}" h1
done

exits 255 'cannot read the device broken0' weft-sim exec --broken-first -- weft ibstat
prints "^CA 'mlx5_0'" cat "$scratch/output"
same 'the devices that can be read' mlx5_0 \
	"$(weft-sim exec --broken-first -- weft ibstat --json 2>/dev/null | jq -r '.[].device')"
no_violations
