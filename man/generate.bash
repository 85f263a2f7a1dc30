# Usage: generate.bash TEMPLATE      in the build folder
# Prints a manual, with the programs' own --help in place of @WEFTD_FLAGS@ and @WEFT_COMMANDS@.
set -euo pipefail

to_roff() {
	awk -f "$(dirname "$0")/help.awk"
}

weftd_flags() {
	./weftd --help | sed -n '/^  -/,$p' | sed '/^$/,$d; s/^\(  -.*[^ ]\)  *(key .*/\1/' | to_roff
}

weft_commands() {
	local line name summary

	./weft --help | sed -n '3,/^Every command takes/p' | sed '$d' | while IFS= read -r line; do
		case $line in
		*:) echo ".SH \"$(tr '[:lower:]' '[:upper:]' <<<"${line%:}")\"" ;;
		'  '*)
			read -r name summary <<<"$line"
			echo ".SS \"weft $name\""
			echo "$summary." | to_roff | sed 1d
			./weft "$name" --help | sed -n '/^Usage: /,$p' | to_roff
			;;
		esac
	done
}

while IFS= read -r line; do
	case $line in
	@WEFTD_FLAGS@) weftd_flags ;;
	@WEFT_COMMANDS@) weft_commands ;;
	*) printf '%s\n' "$line" ;;
	esac
done <"$1"
