/* live_list.h: one collection of an API server's, an item at a time, with every field that the server has. */
#pragma once
#include "client/client.h"
#include "document/document.h"

struct list_visitor {
    void (*visit)(void *context, const struct value *item); /* The item lasts only for the call. */
    void *context;
};

/* `path` is the collection's, and may have a query. Returns 200 once every item has been visited, the status if the
 * server refuses the first page, and otherwise -1. All but 200 set the error. */
int live_list(struct client *client, const char *path, struct list_visitor visitor, struct error *err);
