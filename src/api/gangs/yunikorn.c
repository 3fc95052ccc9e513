/* YuniKorn's task groups. Every listed member needs room, but need not exist, since Spark's driver makes its executors
 * and KubeRay makes a RayJob's submitter last. So a task group's minimum applies once one of its pods has the list. */
#include <inttypes.h>
#include <sys/param.h>

#include "api/gangs/adapter.h"

#define KEY_OF_APPLICATION "yunikorn.apache.org/app-id"
#define KEY_OF_GROUPS "yunikorn.apache.org/task-groups"
#define KEY_OF_GROUP "yunikorn.apache.org/task-group-name"

enum {
    MOST_RESOURCES = 256
};

struct totals {
    struct {
        const char *resource;
        quantity_t amount;
    } items[MOST_RESOURCES];
    size_t count;
};

static const char *application_of(const ObjectMeta *meta)
{
    return string_or(string_or(label_of(meta, KEY_OF_APPLICATION), annotation_of(meta, KEY_OF_APPLICATION)),
                     string_or(label_of(meta, "applicationId"), label_of(meta, "spark-app-selector")));
}

static int add_resources(struct totals *totals, const struct value *each_pod, int64_t n_pods, struct error *err)
{
    if (value_expect(each_pod, VALUE_MAP, err) < 0)
        return -1;
    for (size_t i = 0; each_pod && i < each_pod->count; i++) {
        const struct value *given = each_pod->items[i];
        quantity_t amount;
        if (!quantity_parse(given->text, &amount) || amount < 0)
            return value_error(given, err, "expected a quantity that is not negative");
        size_t at = 0;
        while (at < totals->count && !string_equals(totals->items[at].resource, given->key))
            at++;
        if (at == MOST_RESOURCES)
            return value_error(each_pod, err, "the list has more than %d resource names", MOST_RESOURCES);
        totals->count = MAX(totals->count, at + 1);
        totals->items[at].resource = given->key;
        totals->items[at].amount = MIN(totals->items[at].amount + amount * n_pods, QUANTITY_MAX);
    }
    return 0;
}

static void set_room(MembershipShape *shape, const struct totals *totals, struct arena *scratch)
{
    for (size_t i = 0; i < totals->count; i++) {
        quantity_t amount = totals->items[i].amount;
        QuantityEntry *entry = message_create(&quantity_entry__descriptor, scratch);
        entry->key = (char *)totals->items[i].resource;
        entry->value = message_create(&quantity__descriptor, scratch);
        entry->value->text = arena_printf(scratch, "%" PRId64 ".%09" PRId64, (int64_t)(amount / QUANTITY_UNIT),
                                          (int64_t)(amount % QUANTITY_UNIT));
        if (amount > 0)
            message_append(shape, room, entry, scratch);
    }
}

static void set_role_minimum(MembershipShape *shape, int32_t minimum, struct arena *scratch)
{
    CountEntry *entry = message_create(&count_entry__descriptor, scratch);
    entry->key = shape->role;
    entry->value = minimum;
    entry->has_value = true;
    message_append(shape, role_minimums, entry, scratch);
    shape->minimum = minimum;
}

static int read_groups(const char *json, MembershipShape *shape, struct arena *scratch, struct error *err)
{
    const struct value *groups = document_read_json(scratch, "the annotation " KEY_OF_GROUPS, json, strlen(json), err);
    if (!groups || value_expect(groups, VALUE_LIST, err) < 0)
        return -1;
    struct totals totals = { 0 };
    int64_t size = 0, own_minimum = -1;
    for (size_t i = 0; i < groups->count; i++) {
        const struct value *group = groups->items[i];
        const char *name = NULL;
        int64_t minimum = -1;
        if (value_expect(group, VALUE_MAP, err) < 0 || value_to_string(value_get(group, "name"), &name, err) < 0 ||
            value_to_integer(value_get(group, "minMember"), 0, INT32_MAX, &minimum, err) < 0)
            return -1;
        if (string_is_empty(name) || minimum < 0)
            return value_error(group, err, "needs a name and a minMember");
        if (add_resources(&totals, value_get(group, "minResource"), minimum, err) < 0)
            return -1;
        size = MIN(size + minimum, INT32_MAX);
        own_minimum = string_equals(name, shape->role) ? minimum : own_minimum;
    }
    if (shape->role && own_minimum < 0)
        return value_error(groups, err, "lacks \"%.63s\", which " KEY_OF_GROUP " names", shape->role);
    if (own_minimum > 0)
        set_role_minimum(shape, (int32_t)own_minimum, scratch);
    shape->size = (int32_t)size;
    set_room(shape, &totals, scratch);
    return 0;
}

static bool read_member(const ObjectMeta *meta, UNUSED const PodSpec *spec, MembershipShape *shape,
                        struct arena *scratch)
{
    char *groups = annotation_of(meta, KEY_OF_GROUPS), *role = annotation_of(meta, KEY_OF_GROUP);
    const char *application = groups || role ? application_of(meta) : NULL;
    if (!groups && !application)
        return false;
    shape->gang = arena_printf(scratch, "application/%s", string_or(application, ""));
    shape->role = role;
    shape->minimum = 1;
    struct error err;
    if (!application)
        shape->problem = "the annotation " KEY_OF_GROUPS " needs an application, such as the label " KEY_OF_APPLICATION;
    else if (groups && read_groups(groups, shape, scratch, &err) < 0)
        shape->problem = arena_strdup(scratch, err.message);
    return true;
}

static void move_member(Pod *pod, const char *suffix, struct arena *arena)
{
    message_set(pod->metadata, labels, KEY_OF_APPLICATION,
                arena_printf(arena, "%s%s", string_or(application_of(pod->metadata), ""), suffix), arena);
}

const struct gang_adapter yunikorn_adapter = {
    .kind = KIND_POD,
    .read = read_member,
    .move = move_member,
};
