/* lenient.h: files that kubectl reads, and so that Berth must read alike. */
#pragma once
#include "document/document.h"

/* As document_read_file(), but keys are read as in document_stream(): of those that are repeated or merged, the last
 * one counts. */
const struct value *document_read_file_leniently(struct arena *arena, const char *path, struct error *err);
