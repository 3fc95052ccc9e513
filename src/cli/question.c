#include "cli/question.h"

void question_add(struct text *question, const char *before, const char *const *values, const char *after)
{
    for (; values && *values; values++)
        text_printf(question, "%s%s%s\n", before, *values, after);
}

void question_add_input(struct text *question, const struct reading_options *options, bool reads_cluster,
                        const char *const *operands)
{
    const struct common_options *common = &options->common;
    if (reads_cluster)
        text_printf(question, "Start from the live cluster%s%s.\n", common->context.given ? " of the context " : "",
                    string_or(common->context.text, ""));
    question_add(question, "Read ", options->files.all, ".");
    question_add(question, "Read ", operands, ".");
}

void question_add_settings(struct text *question, const struct common_options *common)
{
    const struct {
        const char *name;
        const struct flag_value *value;
    } settings[] = { { "config", &common->config },
                     { "node-selector", &common->node_selector },
                     { "seed", &common->seed },
                     { "emulated-version", &common->emulated_version } };
    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        if (settings[i].value->given)
            text_printf(question, "Schedule with --%s %s.\n", settings[i].name, settings[i].value->text);
}
