/* to_json.h: the wire form, and documents, as JSON on one line. */
#pragma once
#include "api/schema.h"
#include "base/text.h"
#include "document/document.h"
#include "document/json_build.h"

/* For a message of strings, booleans, lists and other such messages. What is absent or empty is left out.
 * A RawExtension keeps its bytes. */
json_object *message_to_json(const void *message);
/* Maps are sorted, so that equal values read the same. The result borrows the value's keys. */
json_object *value_to_json(const struct value *value);

/* For a message of strings, booleans, lists and other such messages. What is absent or empty is left out. */
void message_add_json(struct text *json, const void *message);
/* Maps are sorted, so that equal values read the same. */
void value_add_json(struct text *json, const struct value *value);
