/* extender_calls.h: carries out ACTION_EXTENDER. Each extender has connections and a limit on calls of its own. */
#pragma once
#include "api/extender.h"
#include "client/writer.h"

struct extender_calls;

/* Borrows the list. The writer fetches whole objects, and its gate holds calls back too. NULL on error. */
struct extender_calls *extender_calls_create(struct event_base *loop, struct writer *writer,
                                             const struct extender_list *list, struct error *err);
/* Before the writer. Finishes whatever is left with status 0. Accepts NULL. */
void extender_calls_destroy(struct extender_calls *calls);

/* Takes over the action. */
void extender_calls_send(struct extender_calls *calls, struct action *action);
