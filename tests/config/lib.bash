# weftd on weft-sim, with files that name nodes.
# shellcheck source=../sa/lib.bash
. "${top_srcdir:?}/tests/sa/lib.bash"

# guid_of NODE: of its first end port.
guid_of() {
	on "$1" sh -c 'cat /sys/class/infiniband/mlx5_0/ports/[01]/gids/0' | cut -d: -f5- | tr -d : |
		sed 's/^/0x/'
}

# with_guids FILE: writes standard input there, with each @NODE replaced by its port GUID.
with_guids() {
	local text
	text=$(cat)
	while [[ $text =~ @([a-z]+[0-9]+) ]]; do
		text=${text/"${BASH_REMATCH[0]}"/$(guid_of "${BASH_REMATCH[1]}")}
	done
	printf '%s\n' "$text" >"$1"
}
