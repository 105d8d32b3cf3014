# Completion for branchfuzz in fish. Verbs, options and their values come from its own --help.

function __branchfuzz_completions
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor)
    if set -l end (contains --index -- -- $words)
        set --erase words[1..$end]
        complete --do-complete=(string join -- ' ' (string escape -- $words) "$word")
        return
    end

    set -l program (string replace --regex -- '^~/' ~/ $words[1])
    command --query -- $program; or return
    if test (count $words) -eq 1
        string match --quiet -- '-*' "$word"; and printf '%s\n' --help --version
        $program --help | string replace --regex --filter -- '^  ([a-z]+) +' '$1'\t
        return
    end

    set -l help ($program $words[2] --help 2>/dev/null)
    set -l joined (string match --regex -- '^--[a-z-]+=' "$word")
    set -l option (string trim --right --chars== -- $joined $words[-1])[1]
    if contains -- $option --format --tracer --mode --threads --fail-on
        set -l list (string replace --regex --filter -- "^  $option [A-Z]+ +(.*: )?([^;]*).*" '$2' $help)
        printf '%s\n' "$joined"(string replace --all --regex -- ', | or ' \n $list)
    else if test -z "$joined"; and string match --quiet -- '-*' "$word"
        string replace --regex --filter -- '^  (-.,)?(--[a-z-]+)( \S+)? *' '$2'\t $help
        string replace --regex --filter -- '^  (-.),--[a-z-]+( \S+)? *' '$1'\t $help
    else
        # fish offers files for a command that it does not know.
        complete --do-complete="__branchfuzz_files $word"
    end
end

complete --command branchfuzz --no-files --arguments '(__branchfuzz_completions)'
