/* to_json.h: the wire form, and documents, as json-c trees. */
#pragma once
#include "api/schema.h"
#include "document/document.h"
#include "document/json_build.h"

/* For a message whose numbers have 64 bits and are not in lists. What is absent or empty is left out.
 * A RawExtension keeps its bytes. */
json_object *message_to_json(const void *message);
/* Maps are sorted, so that equal values read the same. The result borrows the value's keys. */
json_object *value_to_json(const struct value *value);
