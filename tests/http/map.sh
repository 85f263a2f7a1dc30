# The map in headless Chromium. Each scene of map.mjs gets a fabric of its own.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"
needs chromium node

# scene NAME FABRIC...
scene() {
	rm -rf "$WEFT_STATE_DIR" "$WEFT_SIM_SOCKET"
	serve "${@:2}"
	start_http
	url=$url weftd=$weftd hostile_name=$hostile_name profile=$scratch/chromium \
		node "$top_srcdir/tests/http/map.mjs" "$1"
	finish
}

scene operator ft3 4
scene groups ft3 16 --stray 2 --shuffle
scene torus torus 3 3 2 1
scene pair pair

# The map and routing each find the leaves, and must agree.
leaves=8 scene leaves ft3 4 --stray 2 --shuffle --cut 0.05
leaves=6 scene leaves ft2 6 3 4 --stray 4
leaves=4 scene leaves rail 2 2 4 2 --stray 1
