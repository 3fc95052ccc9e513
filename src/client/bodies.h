/* bodies.h: the request that carries out an action. No I/O. */
#pragma once
#include "api/action.h"

struct write {
    const char *method, *accept, *content_type; /* Static. */
    char *path, *body;                          /* Owned. `body` may be NULL. */
    size_t body_length;                         /* 0 for a string. */
};

struct write write_for_action(const struct action *action, int64_t wall);
void write_free(struct write *write);
