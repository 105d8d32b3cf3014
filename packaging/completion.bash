# shellcheck shell=bash
# Completion for branchfuzz in bash. Verbs, options and their values come from its own --help.

_branchfuzz() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' i help
    COMPREPLY=()
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
        return
    done

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p')"
    else
        help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
        if [[ $before =~ ^--(format|tracer|mode|threads|fail-on)$ ]]; then
            choices=$(sed -nE "s/^  $before [A-Z]+ +(.*: )?([^;]*).*/\2/p" <<<"$help" | sed -E 's/,| or / /g')
        elif [[ $word == -* ]]; then
            choices=$(sed -nE 's/^  (-.,)?(--[a-z-]+).*/\2/p' <<<"$help")
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -o filenames -F _branchfuzz branchfuzz
