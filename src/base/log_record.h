/* log_record.h: a copy of the warnings, for a report whose readers do not see standard error. */
#pragma once
#include "base/text.h"

/* From now on, each warning is also added to `lines`, as one line of text. NULL ends that. */
void log_record_warnings(struct text *lines);
