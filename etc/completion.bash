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

# _weft_commands COMMAND...
_weft_commands() {
	"$@" --help 2>/dev/null | sed -nE '/^(Example|Conditions)/q; s/^  ([a-z][a-z_-]+) .*/\1/p'
}

# _weft_nodes COMMAND...: a managed switch, "MF0;leaf1:MQM8700/U1", goes by its short name.
_weft_nodes() {
	"$@" sql -H 'SELECT DISTINCT node FROM ports' 2>/dev/null | sed -E 's/^MF0;([^:]+):.*/\1/'
}

_weft() {
	local i flag words=() state=() program=${COMP_WORDS[0]}

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--state-dir | --from | --socket | --node-name-map)
			flag=${COMP_WORDS[i++]}
			[[ ${COMP_WORDS[i]} != = ]] || ((i++))
			((i < COMP_CWORD)) || return 0
			[[ $flag != --state-dir ]] || state=(--state-dir "${COMP_WORDS[i]}")
			;;
		-*) ;;
		*) [[ ${program##*/} == weftd ]] || words+=("${COMP_WORDS[i]}") ;;
		esac
	done
	if [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_weft_offer < <(_weft_flags "$program" "${words[@]:0:1}")
		return
	fi
	case "${program##*/} ${words[*]}" in
	'weft ' | 'weft-sim ' | 'weft-sim ctl') _weft_offer < <(_weft_commands "$program" "${words[@]}") ;;
	'weft export') _weft_offer < <(printf '%s\n' csv dot hosts json slurm) ;;
	'weft policy') _weft_offer < <(printf '%s\n' revert show) ;;
	'weft policy show') _weft_offer < <(printf '%s\n' lmc node_names partitions qos sm_sl subnet_prefix) ;;
	'weft smpquery') _weft_offer < <(printf '%s\n' {node{desc,info},portinfo{,extended},switchinfo,pkeys,sl2vl,vlarb,guidinfo,mepi}) ;;
	'weft ibccquery') _weft_offer < <(printf '%s\n' CP CI CK CL SS SP CS CT TI) ;;
	'weft dump_fts'*) ;;
	'weft backup'* | 'weft capture'* | 'weft policy '* | 'weft restore'*) ;;
	'weft diff'* | 'weft export '* | 'weft route'* | 'weft sql'*) ;;
	'weft '*)
		# As for file names, readline then quotes what the shell would act on.
		compopt -o filenames 2>/dev/null
		_weft_offer < <(_weft_nodes "$program" "${state[@]}")
		;;
	esac
}

complete -o default -F _weft weft weftd weft-sim
