# Writes fish's completion from flag_table's rows.
function quoted(text) {
    gsub(/[\\']/, "\\\\&", text)
    return "'" text "'"
}

BEGIN {
    FS = "\037"
    print "function __berth_runs --argument-names command"
    print "    set -l first (commandline -opc)[2]"
    print "    string match -q -- '-*' \"$first\"; and set first ''"
    print "    test \"$first\" = \"$command\"\nend"
    print "complete -c berth -f"
}
$1 == "command" { print "complete -c berth -n 'test (count (commandline -opc)) = 1' -a " $3 " -d " quoted($7) }
$1 == "flag" {
    value = !$5 ? "" : $6 ? " -x -a " quoted($6) : $5 ~ /FILE|PATH|DIR/ ? " -r -F" : " -x"
    print "complete -c berth -n '__berth_runs " $2 "' -l " $3 ($4 ? " -s " $4 : "") value " -d " quoted($7)
}
