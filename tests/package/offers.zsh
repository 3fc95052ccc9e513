# Prints what zsh offers for a line. It completes only at a terminal, so this types the line into one.
# Usage: zsh -f offers.zsh COMPLETION_FILE LINE
zmodload zsh/zpty
export SCRIPT=$1 OFFERS=$HOME/offers
export SETUP='
  autoload -U compinit && compinit -D -u
  functions[_berth]=$(<$SCRIPT)
  compdef _berth berth
  compadd() {
    local -a found
    if ((! ${@[(I)-[OAD]]})); then
      builtin compadd -O found "$@"
      print -rl -- $found >>$OFFERS
    fi
    builtin compadd "$@"
  }
  finish() { zle complete-word; print FINI""SHED }
  zle -N finish
  bindkey "^I" finish
  print REA""DY'
: >$OFFERS
zpty shell zsh -f -i
zpty -w shell 'eval $SETUP'
zpty -r shell seen '*READY*'
zpty -w -n shell "$2"$'\t'
zpty -r shell seen '*FINISHED*'
zpty -d shell
cat $OFFERS
