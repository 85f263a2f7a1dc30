# shellcheck shell=bash
# Completion for weft, weftd and weft-sim. Commands and flags come from --help, and node names from
# the daemon's database.

# _weft_offer: adds the lines of standard input that begin with the word. Hosts choose their own
# names, so these never pass through compgen -W, which would expand them.
_weft_offer() {
	local line word=${COMP_WORDS[COMP_CWORD]}

	word=${word#[\"\']}
	word=${word//\\/}
	while IFS= read -r line; do
		[[ $line != "$word"* ]] || COMPREPLY+=("$line")
	done
}

# _weft_flags COMMAND...
_weft_flags() {
	"$@" --help 2>/dev/null | grep -oE -- '--[A-Za-z][A-Za-z0-9_-]+' | sort -u
}

_weft_commands() {
	"$1" --help 2>/dev/null | sed -nE '/^Example/q; s/^  ([a-z][a-z-]+)  .*/\1/p'
}

_weft() {
	local i command='' state=() program=${COMP_WORDS[0]}

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == --state-dir ]]; then
			state=(--state-dir "${COMP_WORDS[++i]}")
		elif [[ -z $command && ${COMP_WORDS[i]} != -* ]]; then
			command=${COMP_WORDS[i]}
		fi
	done
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	--state-dir | --from | --socket | --node-name-map) return ;;
	esac
	if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_weft_offer < <(_weft_flags "$program" ${command:+"$command"})
	elif [[ -z $command && ${program##*/} != weftd ]]; then
		_weft_offer < <(_weft_commands "$program")
	elif [[ ${program##*/} == weft && $command != @(diff|export|route|sql) ]]; then
		# As for file names, readline then quotes what the shell would act on.
		compopt -o filenames 2>/dev/null
		_weft_offer < <("$program" "${state[@]}" sql -H 'SELECT DISTINCT node FROM ports' 2>/dev/null)
	fi
}

complete -o default -F _weft weft weftd weft-sim
