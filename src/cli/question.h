/* question.h: a command's flags as sentences, one to a line, for the readers of its page. */
#pragma once
#include "base/text.h"
#include "cli/reading.h"

/* A sentence for each of `values`, which may be NULL. */
void question_add(struct text *question, const char *before, const char *const *values, const char *after);
/* The flags of the connection are left out, since the page is passed around. */
void question_add_input(struct text *question, const struct reading_options *options, bool reads_cluster,
                        const char *const *operands);
void question_add_settings(struct text *question, const struct common_options *common);
