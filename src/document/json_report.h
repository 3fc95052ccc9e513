/* json_report.h: prints indented JSON whose long lists are made an item at a time, so that a report on millions of
 * pods is never held in memory. */
#pragma once
#include <stdio.h>

#include "document/json_build.h"

/* Whole numbers have no fraction, and others have 15 digits at most. */
void json_set_number(json_object *map, const char *key, double number);

typedef json_object *json_item_maker(const void *context, size_t index);
/* A list for json_print() to the same stream. Each item is made as it is printed, on a line of its own. */
json_object *json_new_lazy_list(FILE *out, size_t count, json_item_maker *make, const void *context);

/* Frees the tree. */
void json_print(json_object *root, FILE *out);
