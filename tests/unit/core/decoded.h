/* decoded.h: messages from YAML, each text read once. A simulation shows the same few texts many times over, and would
 * otherwise spend most of its time on parsing them. */
#pragma once
#include "api/object.h"

/* `text` is a flow map, or the inside of one. The message lasts until the program ends, and must not be changed. A text
 * that cannot be read fails the test. */
const void *decoded(const ProtobufCMessageDescriptor *type, const char *text);
