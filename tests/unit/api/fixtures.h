/* fixtures.h: objects and messages written as YAML. What these return lives until the arena is freed. */
#pragma once
#include "api/from_document.h"
#include "api/node.h"
#include "api/pod.h"
#include "unit.h"

const struct value *yaml_value(struct arena *arena, const char *yaml);
void *yaml_message(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *yaml);
/* `members` is the inside of a flow map, such as "spec: {nodeName: a}". */
const struct pod *yaml_pod(struct arena *arena, const char *members);
/* `labels` is the inside of a flow map. */
const struct labels *yaml_labels(struct arena *arena, const char *labels);
