# Bash completion for jobvet. Commands, options and their values are read from its --help.
# shellcheck shell=bash

_jobvet_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$current")
}

# What may follow an option, going by the name that the help gives to its value.
_jobvet_value() {
    case $1 in
    *'|'*) _jobvet_offer -W "${1//|/ }" ;;
    SEVERITY) _jobvet_offer -W 'info warning critical' ;;
    FORMAT) _jobvet_offer -W "$(sed -nE 's/^ +(--format FORMAT +)?([a-z]+): .*/\2/p' <<<"$help")" ;;
    NAME) _jobvet_offer -W "$(sed -nE 's/.* NAME +([a-z]+) \(the default\) or ([a-z]+)$/\1 \2/p' <<<"$help")" ;;
    DIR | BEFORE) compopt -o filenames 2>/dev/null; _jobvet_offer -d ;;
    FILE) compopt -o filenames 2>/dev/null; _jobvet_offer -f ;;
    PID) _jobvet_offer -W "$(pgrep -u "$UID")" ;;
    esac
}

_jobvet() {
    local jobvet=${COMP_WORDS[0]/#\~\//$HOME/} command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _jobvet_offer -W "--help --version $("$jobvet" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')"
        return
    fi

    local help line i wanted=''
    local option='^ {2,6}((-[[:alnum:]]), )?(--[a-z-]+)( ([A-Z]+|[a-z]+(\|[a-z]+)+)( |$))?'
    local -A values=([--help]='')
    help=$("$jobvet" "$command" --help 2>/dev/null </dev/null) || return
    while IFS= read -r line; do
        [[ $line =~ $option ]] || continue
        values[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
        [[ -z ${BASH_REMATCH[2]} ]] || values[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
    done <<<"$help"
    local usage=${help%%$'\n'*}

    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ $wanted ]]; then
            [[ ${COMP_WORDS[i]} == = ]] || wanted=''
        elif [[ ${COMP_WORDS[i]} == -?* && ${COMP_WORDS[i]} != -- ]]; then
            wanted=${values[${COMP_WORDS[i]}]-}
        elif [[ $usage == *COMMAND* ]]; then
            # The rest is the job's own command line.
            [[ ${COMP_WORDS[i]} != -- ]] || ((i++))
            if declare -F _command_offset >/dev/null; then
                _command_offset "$i"
            elif ((i == COMP_CWORD)); then
                _jobvet_offer -c
            else
                _jobvet_value FILE
            fi
            return
        fi
    done

    if [[ $wanted ]]; then
        [[ $current != = ]] || current=''
        _jobvet_value "$wanted"
    elif [[ $current == -* ]]; then
        _jobvet_offer -W "${!values[*]}"
    elif [[ $command == explain ]]; then
        _jobvet_offer -W "$("$jobvet" explain | sed -n 's/^\([a-z][a-z0-9._-]*\)  *.*/\1/p')"
    elif [[ $usage == *COMMAND* ]]; then
        _jobvet_offer -c
    elif [[ $usage =~ jobvet\ [a-z-]+\ \[?(DIR|BEFORE|PID) ]]; then
        _jobvet_value "${BASH_REMATCH[1]}"
    fi
}

complete -F _jobvet jobvet
