# Writes zsh's completion from flag_table's rows.
function escaped(text) {
    gsub(/[][\\:$`]/, "\\\\&", text)
    gsub(/'/, "'\"'\"'", text)
    return text
}

BEGIN { FS = "\037" }
$1 == "command" { commands = commands " '" $3 ":" escaped($7) "'" }
$1 == "flag" {
    value = $5 ? ":" escaped($5) ":" ($6 ? "(" $6 ")" : $5 ~ /FILE|PATH|DIR/ ? "_files" : " ") : ""
    flags[$2] = flags[$2] " \\\n    '*--" $3 ($5 ? "=" : "") "[" escaped($7) "]" value "'"
    if ($4)
        flags[$2] = flags[$2] " \\\n    '*-" $4 ($5 ? "+" : "") "[" escaped($7) "]" value "'"
}

END {
    print "#compdef berth kubectl-berth"
    print "local command=''\nlocal -a commands=(" commands " )"
    print "if ((CURRENT == 2)); then\n  _describe command commands"
    print "elif [[ $words[2] != -* ]]; then\n  command=$words[2]\n  shift words\n  ((CURRENT--))\nfi"
    print "case $command in"
    for (command in flags)
        print "  '" command "') _arguments" flags[command] (command ? " '*: : '" : "") " ;;"
    print "esac"
}
