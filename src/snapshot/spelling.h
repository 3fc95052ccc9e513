/* spelling.h: finds kinds and fields that are slips for ones that bear on placement. kubectl would refuse them, and
 * passing over them would report that all is well. Other unknown names pass, since a newer server may have them. */
#pragma once
#include "base/map.h"
#include "document/document.h"

/* `known` remembers the fields that have passed. It starts empty, and the caller frees it. */
int check_spelling(const struct value *object, const char *api_version, const char *kind, struct map *known,
                   struct error *err);
