/* dump_fields.h: copies the parts of an object that Berth reads. Several copies into one map add up. The map borrows
 * the object's keys. */
#pragma once
#include "api/schema.h"
#include "document/document.h"
#include "document/json_build.h"

/* The fields of the message, and of the annotations only those that bear on placement. */
void dump_copy_message(json_object *to, const struct value *object, const ProtobufCMessageDescriptor *type);
/* All that is at a path such as "spec.strategy". */
void dump_copy_path(json_object *to, const struct value *object, const char *path);
