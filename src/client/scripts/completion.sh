#!/bin/bash
# Completion for offergate. The program itself names the candidates, and bash offers files when there are none.
_offergate() {
  local line=${COMP_LINE:0:COMP_POINT} words
  # COMP_WORDS would split a URL at its colons.
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  mapfile -t COMPREPLY < <("${words[0]/#\~/$HOME}" complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _offergate offergate
