#compdef branchfuzz
# Completion for branchfuzz in zsh. Verbs, options and their values come from its own --help.

setopt local_options extended_glob
local line name text action MATCH MBEGIN MEND end=${words[(i)--]}
local -a verbs specs match mbegin mend

if ((end < CURRENT)); then
    shift end words
    ((CURRENT -= end))
    _normal
    return
fi

if ((CURRENT == 2)); then
    for line in ${(f)"$(_call_program verbs $words[1] --help)"}; do
        [[ $line == (#b)'  '([a-z]##)' '##(*) ]] && verbs+=("$match[1]:$match[2]")
    done
    [[ $PREFIX == -* ]] && verbs=('--help:List the verbs' '--version:Print the version')
    _describe verb verbs
    return
fi

for line in ${(f)"$(_call_program options $words[1] ${(q)words[2]} --help)"}; do
    # A line has the short name, the long name, the value's name and the description.
    [[ $line == (#b)'  '(-?,|)(--[a-z-]##)(' '[^' ']##|)('  '*|) ]] || continue
    local short=${match[1]%,} long=$match[2] value=${match[3]# }
    text=${match[4]## ##}
    action=_files
    if [[ $long == --(format|tracer|mode|threads|fail-on) ]]; then
        action="(${${${${text##*: }%%;*}//,/}/ or / })"
    elif [[ $value == (N|MS|MB|BYTES|PLACE|ARG) ]]; then
        action=' '
    fi
    for name in $short${value:+${short:++}} $long${value:+=}; do
        specs+=("*${name}[${text//(#m)[][\\:]/\\$MATCH}]${value:+:${value//:/\\:}:$action}")
    done
done
shift words
((CURRENT--))
_arguments $specs '*:file:_files'
