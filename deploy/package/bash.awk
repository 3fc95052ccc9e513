# Writes bash's completion from flag_table's rows.
BEGIN { FS = "\037" }
$1 == "command" { commands = commands " " $3 }
$1 == "flag" {
    flags[$2] = flags[$2] " --" $3
    if ($5 || $6) {
        action = $6 ? "words='" $6 "'" : $5 ~ /FILE|PATH|DIR/ ? "compopt -o default 2>/dev/null" : ":"
        values = values "    " $2 ":--" $3 ($4 ? " | " $2 ":-" $4 : "") ") " action " ;;\n"
    }
}

END {
    print "_berth() {"
    print "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command='' words=''"
    print "  # bash splits --flag=value into three words."
    print "  [[ $current != = ]] || current=''"
    print "  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "  ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == -* ]] || command=${COMP_WORDS[1]}"
    printf "  case $command:$previous in\n%s", values
    for (command in flags)
        print "    " command ":*) words='" substr(flags[command], 2) "' ;;"
    print "  esac"
    print "  ((COMP_CWORD > 1)) || words+='" commands "'"
    print "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")"
    print "}\ncomplete -F _berth berth kubectl-berth"
}
