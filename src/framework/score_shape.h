/* score_shape.h: a plugin's `shape` arg, which maps a percentage in use to a score. */
#pragma once
#include "document/document.h"
#include "framework/scores.h"

/* Reads the `shape` of the map `args` into `table`, of MAX_SCORE + 1 entries: the line through its points, which is
 * flat outside them. */
int score_shape_parse(const struct value *args, int32_t *table, struct error *err);
