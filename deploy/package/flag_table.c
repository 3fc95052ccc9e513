/* Prints the commands and their flags, as rows for the man page and the completions:
 *   KIND|COMMAND|NAME|LETTER|PLACEHOLDER|CHOICES|TEXT    with the ASCII unit separator in place of |
 * KIND is version, prose, usage, group, command or flag. COMMAND is empty for the scheduler itself. */
#include "base/text.h"
#include "base/version.h"
#include "cli/daemon_command.h"

static void print_row(const char *kind, const struct command *command, const struct flag *flag)
{
    cleanup_text struct text choices = { 0 };
    for (const char *const *choice = flag->type == FLAG_SWITCH ? NULL : flag->choices; choice && *choice; choice++)
        text_join(&choices, " ", *choice);
    printf("%s\037%s\037%s\037%.1s\037%s\037%s\037%s\n", kind, string_or(command->name, ""), string_or(flag->name, ""),
           &flag->letter, string_or(flag->placeholder, ""), text_string(&choices), flag->help);
}

static void print_text(const char *kind, const struct command *command, const char *text)
{
    print_row(kind, command, &(struct flag){ .help = text });
}

static void print_group(const struct command *command, const struct flag_group *group)
{
    print_text("group", command, group->title);
    for (const struct flag *flag = group->flags; flag->name; flag++)
        if (flag->effect == FLAG_STORED)
            print_row("flag", command, flag);
    cleanup_free char *ignored = flags_name_ignored(group);
    if (*ignored)
        print_text("prose", command, ignored);
}

static void print_command(const struct command *command)
{
    for (const char *const *line = command->description; *line; line++)
        print_text("prose", command, *line);
    for (const char *const *line = command->usage; *line; line++)
        print_text("usage", command, *line);
    if (command->subcommands)
        print_text("group", command, "Commands");
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        print_row("command", command, &(struct flag){ .name = (*each)->name, .help = (*each)->summary });
    for (const struct flag_group *group = command->groups; group->title; group++)
        print_group(command, group);
    for (const struct command *const *each = command->subcommands; each && *each; each++)
        print_command(*each);
}

int main(void)
{
    print_text("version", &daemon_syntax, berth_version);
    print_command(&daemon_syntax);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
