/* scalar.h: what an unquoted YAML scalar means to Kubernetes, whose reader follows YAML 1.1. */
#pragma once
#include "document/document.h"

/* Sets the type from the text, and respells an integer such as 0x1F, 0644 or 1_000 in decimal. */
void scalar_resolve(struct value *value, struct arena *arena);
bool scalar_is_true(const char *text);
