#include "snapshot/limits.h"

#include <sys/param.h>

struct snapshot_size snapshot_size_of(const struct snapshot *snapshot)
{
    return (struct snapshot_size){ .pods = snapshot->objects[KIND_POD].count,
                                   .nodes = snapshot->objects[KIND_NODE].count,
                                   .objects = (int64_t)snapshot->n_objects };
}

/* The room under one limit. */
struct room {
    int64_t count;
    const char *what;
    int limit;
    const char *unit;
};

static int64_t copies_under(int64_t limit, int64_t used, int64_t each)
{
    return each > 0 ? MAX(limit - used, 0) / each : INT64_MAX;
}

static struct room least_room(struct snapshot_size total, struct snapshot_size each)
{
    const struct room rooms[] = {
        { copies_under(SNAPSHOT_MOST_PODS, total.pods, each.pods), "pods", SNAPSHOT_MOST_PODS, "" },
        { copies_under(SNAPSHOT_MOST_NODES, total.nodes, each.nodes), "nodes", SNAPSHOT_MOST_NODES, "" },
        { copies_under(SNAPSHOT_MOST_OBJECTS, total.objects, each.objects), "objects", SNAPSHOT_MOST_OBJECTS, "" },
        { copies_under((int64_t)SNAPSHOT_MOST_COPIED_MIB << 20, total.copied_bytes, each.copied_bytes),
          "copies of templates and labels", SNAPSHOT_MOST_COPIED_MIB, " MiB" },
    };
    const struct room *least = rooms;
    for (size_t i = 1; i < ARRAY_LEN(rooms); i++)
        least = rooms[i].count < least->count ? &rooms[i] : least;
    return *least;
}

int64_t snapshot_size_room(struct snapshot_size total, struct snapshot_size each)
{
    return least_room(total, each).count;
}

int snapshot_size_add(struct snapshot_size *total, struct snapshot_size each, int64_t count, const char *subject,
                      struct error *err)
{
    struct room room = least_room(*total, each);
    if (count > room.count)
        return error_set(err, "%s takes the %s past the limit of %d%s", subject, room.what, room.limit, room.unit);
    total->pods += count * each.pods;
    total->nodes += count * each.nodes;
    total->objects += count * each.objects;
    total->copied_bytes += count * each.copied_bytes;
    return 0;
}
