# bash completion for flamed. Commands and options come from --help, so they are never stale.
# shellcheck shell=bash disable=SC2207

# Completes the value of an option from its name, and its value and text in --help.
_flamed_value() {
	local option=$1 value=$2 text=$3 words=
	case $option:$value in
	--format:*) words=${text//,/} words=${words/ or / } ;;
	*:[[:lower:]]*\|*) words=${value//|/ } ;;
	--event:*) words='cpu wall page-faults' ;;
	--group-by:*)
		words='process binary comm pid thread state exe script'
		words+=' cgroup unit container pod namespace host'
		;;
	--comm:*) words=$(ps -eo comm= 2>/dev/null) ;;
	--unit:*)
		words=$(systemctl list-units --plain --no-legend --type=service,scope 2>/dev/null |
			cut -d' ' -f1)
		;;
	*:PID*) _pids ;;
	*:DIR) _filedir -d ;;
	*:FILE | *:PATH) _filedir ;;
	esac
	# Not compgen, which would expand what other users have put in their processes' names.
	local word IFS=$'\n'
	[[ $option = --comm ]] || words=${words// /$'\n'}
	while read -r word; do
		[[ -n $word && $word = "$cur"* ]] && COMPREPLY+=("$(printf %q "$word")")
	done <<<"$words"
}

_flamed() {
	local cur prev words cword split
	_init_completion -s || return
	local program=${words[0]/#\~/$HOME} command=${words[1]} i

	if ((cword == 1)) || [[ $command = help && $cword = 2 ]]; then
		local commands
		commands=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')
		[[ $cur = -* ]] && commands='--help --version'
		COMPREPLY=($(compgen -W "$commands" -- "$cur"))
		return
	fi
	for ((i = 2; i < cword; i++)); do
		if [[ $command = record && ${words[i]} = -- ]]; then
			# bash may have split words that _init_completion has joined.
			while [[ ${COMP_WORDS[i]} != -- ]]; do ((i++)); done
			_command_offset $((i + 1))
			return
		fi
	done

	local line options=--help pattern='^  +((-.), )?(--[a-z-]+)( ([^ ]+))?  +(.*)'
	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		local letter=${BASH_REMATCH[2]} option=${BASH_REMATCH[3]} value=${BASH_REMATCH[5]}
		if [[ -n $value && ($prev = "$option" || $prev = "$letter") ]]; then
			_flamed_value "$option" "$value" "${BASH_REMATCH[6]}"
			return
		fi
		options+=" $option"
	done < <("$program" "$command" --help 2>/dev/null)

	if [[ $split = true ]]; then
		return
	elif [[ $cur != -* && $command =~ ^(report|diff|serve)$ ]]; then
		_filedir
	else
		COMPREPLY=($(compgen -W "$options" -- "$cur"))
	fi
}
complete -F _flamed flamed
