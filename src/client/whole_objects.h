/* whole_objects.h: the JSON of pods and nodes, of which the cache has only parts. Each version is fetched once, and
 * kept while that version is in use. */
#pragma once
#include "client/writer.h"

struct whole_objects;
struct expansion;

struct whole_objects *whole_objects_create(struct writer *writer);
/* Every expansion must have ended. */
void whole_objects_destroy(struct whole_objects *objects);

/* Fetches what the action's insertions lack. NULL if they lack nothing; otherwise `done` is called later, with NULL or
 * the cause of a failure, and the expansion is gone by then. The action is borrowed. */
struct expansion *expansion_start(struct whole_objects *objects, const struct action *action,
                                  void (*done)(void *context, const char *failure), void *context);
/* No callback follows. Lets NULL pass. */
void expansion_abort(struct expansion *expansion);

/* The action's `json` with its insertions, which must all have been fetched. The caller frees it. */
char *whole_objects_expand(const struct whole_objects *objects, const struct action *action);
