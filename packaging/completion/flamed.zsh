#compdef flamed
# zsh completion for flamed. Commands and options come from --help, so they are never stale.

local program=${~words[1]} command=$words[2] line letter option value text action MATCH
local -a specs match mbegin mend
local -i MBEGIN MEND

if (( CURRENT == 2 )) || [[ $command == help && $CURRENT == 3 ]]; then
  for line in ${(f)"$($program --help 2>/dev/null)"}; do
    [[ $line =~ '^  ([a-z]+) +(.*)' ]] && specs+=("$match[1]:$match[2]")
  done
  [[ $PREFIX == -* ]] && specs=('--help:list the commands' '--version:print the version')
  _describe command specs
  return
fi

shift words
(( CURRENT-- ))
local -i dashes=$words[(i)--]
if [[ $command == record ]] && (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi

for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
  [[ $line =~ '^  +((-.), )?(--[a-z-]+)( ([^ ]+))?  +(.*)' ]] || continue
  letter=$match[2] option=$match[3] value=$match[5] text=${${match[6]//\[/\\[}//\]/\\]}
  case $option:$value in
    --format:*) action="(${${text//,/}/ or / })" ;;
    *:[[:lower:]]*\|*) action="(${value//\|/ })" ;;
    --event:*) action='(cpu wall page-faults)' ;;
    --group-by:*) action='(process binary comm pid thread state exe script cgroup unit container pod namespace host)' ;;
    --comm:*) action='_process_names -a -t' ;;
    --unit:*) action='{compadd -- ${${(f)"$(systemctl list-units --plain --no-legend --type=service,scope 2>/dev/null)"}%% *}}' ;;
    *:PID*) action='_sequence _pids' ;;
    *:DIR) action='_files -/' ;;
    *:FILE | *:PATH) action=_files ;;
    *) action=' ' ;;
  esac
  action=${value:+:${value//:/\\:}:$action}
  specs+=("*${option}${value:+=}[$text]$action")
  [[ -n $letter ]] && specs+=("*${letter}${value:++}[$text]$action")
done
[[ $command == (report|diff|serve) ]] && specs+=('*:profile:_files')
_arguments -S '(- *)--help[list the options]' $specs
