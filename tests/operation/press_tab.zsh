# zsh press_tab.zsh FOLDER LINE: types LINE and Tab into an interactive zsh that has the completions
# in FOLDER, and prints the line that results.
zmodload zsh/zpty
export FOLDER=$1 TERM=dumb
zpty shell zsh -f -i
zpty -w shell 'fpath=($FOLDER $fpath); autoload compinit; compinit -u -D; bindkey -e
show() { print -r -- "<line>$BUFFER</line>" }; zle -N show; bindkey "^T" show
zle-line-init() { print "<re""ady>" }; zle -N zle-line-init'
# Keys that come before the line editor has started would be taken by the terminal.
zpty -r shell output '*<ready>*'
zpty -w -n shell "$2"$'\t\C-T'
zpty -r shell output '*</line>*'
zpty -d shell
print -r -- ${${output##*<line>}%%</line>*}
