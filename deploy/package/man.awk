# Writes the man page from flag_table's rows. `tail` names a file with the sections that help does not have.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/~/, "\\(ti", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

BEGIN { FS = "\037" }
$2 != command { command = $2; body = body ".SH \"BERTH " escaped(toupper(command)) "\"\n" }
$1 == "version" { version = $7 }
$1 == "usage" { synopsis = synopsis (synopsis ? ".br\n" : "") escaped($7) "\n" }
$1 == "prose" { body = body escaped($7) "\n" }
$1 == "group" { body = body ".SS " escaped($7) "\n" }
$1 == "command" { body = body ".TP\n.B " escaped($3) "\n" escaped($7) "\n" }
$1 == "flag" {
    body = body ".TP\n" ($4 ? "\\fB\\-" $4 "\\fR, " : "") "\\fB" escaped("--" $3) "\\fR"
    body = body ($5 ? " \\fI" escaped($5) "\\fR" : "") "\n" escaped($7) "\n"
}

END {
    print ".TH BERTH 1 \"\" \"Berth " version "\"\n.nh\n.ad l"
    print ".SH NAME\nberth \\- a secondary scheduler for Kubernetes"
    printf ".SH SYNOPSIS\n%s.SH DESCRIPTION\n%s", synopsis, body
    while ((getline line < tail) > 0)
        print line
}
