/* watcher.h: lists and then watches one kind, for as long as it exists. A custom resource that is not served
 * shows as an empty list, and is polled for. An optional kind that is not served gives 404, even if it is forbidden
 * too. Of a kind's several versions it follows the newest that is served. */
#pragma once
#include "api/object.h"
#include "client/client.h"

struct watcher;

struct watch_handlers {
    /* A list starts, or starts over. Whatever is not put before on_current() no longer exists. */
    void (*on_list)(void *context, enum kind kind);
    /* The object is borrowed. */
    void (*on_put)(void *context, const struct object *object);
    void (*on_delete)(void *context, const struct object *object); /* Only its metadata is sure to be there. */
    /* A list is complete, or a watch that was reported stale has reached a version that the server had since. */
    void (*on_current)(void *context, enum kind kind);
    /* Changes may be going unseen. `status` is the HTTP status, or 0. Called for each failed try, and if a watch
     * is slow to resume, but not when the server ends a healthy watch and it resumes at once. */
    void (*on_stale)(void *context, enum kind kind, int status, const char *message);
    void *context;
};

struct watcher *watcher_create(struct client *client, enum kind kind, const struct watch_handlers *handlers);
/* The same, but it stops after the first complete list. */
struct watcher *watcher_create_for_one_list(struct client *client, enum kind kind,
                                            const struct watch_handlers *handlers);
/* Not from one of its own handlers. */
void watcher_destroy(struct watcher *watcher);

/* Drops the watch and takes a fresh, consistent list. */
void watcher_relist(struct watcher *watcher);
/* The version that it has reached, which may be empty. Borrowed until the loop runs. */
const char *watcher_version(const struct watcher *watcher);
