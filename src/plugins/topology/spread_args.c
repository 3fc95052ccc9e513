/* PodTopologySpreadArgs. */
#include "api/from_document.h"
#include "plugins/topology/spread.h"

static int parse_constraint(const struct value *item, struct spread_constraints *list, struct arena *arena,
                            struct error *err)
{
    cleanup_arena struct arena scratch = { 0 };
    const TopologySpreadConstraint *message =
        message_from_value(&topology_spread_constraint__descriptor, item, UNKNOWN_FIELDS_REFUSED, &scratch, err);
    int choice;
    if (!message ||
        value_to_choice(value_get(item, "whenUnsatisfiable"), NAMES("DoNotSchedule", "ScheduleAnyway"), &choice, err) <
            0 ||
        value_to_choice(value_get(item, "nodeAffinityPolicy"), NAMES("Honor", "Ignore"), &choice, err) < 0 ||
        value_to_choice(value_get(item, "nodeTaintsPolicy"), NAMES("Honor", "Ignore"), &choice, err) < 0)
        return -1;
    if (message->max_skew <= 0 || string_is_empty(message->topology_key) || !message->when_unsatisfiable)
        return value_error(item, err, "topologyKey, whenUnsatisfiable and a maxSkew above 0 are required");
    if (message->label_selector)
        return value_error(value_get(item, "labelSelector"), err,
                           "a default constraint takes its selector from each pod's Services and owner");
    struct spread_constraint constraint = spread_constraint_from_message(message, arena);
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].topology_key == constraint.topology_key && list->items[i].is_hard == constraint.is_hard)
            return value_error(item, err, "an earlier constraint has the same topologyKey and whenUnsatisfiable");
    list->items[list->count++] = constraint;
    return 0;
}

static void add_system_default(struct spread_constraints *list, const char *key, int32_t max_skew, struct arena *arena)
{
    list->items[list->count++] = (struct spread_constraint){ .topology_key = arena_atom(arena, key),
                                                             .max_skew = max_skew,
                                                             .honours_affinity = true };
}

const void *spread_configure(const struct value *args, struct arena *arena, struct error *err)
{
    enum {
        SYSTEM,
        LIST
    };
    const struct value *list = value_get(args, "defaultConstraints");
    int type = SYSTEM;
    if ((args &&
         value_check_keys(args, NAMES("apiVersion", "kind", "defaultConstraints", "defaultingType"), err) < 0) ||
        value_to_choice(value_get(args, "defaultingType"), NAMES("System", "List"), &type, err) < 0 ||
        value_expect(list, VALUE_LIST, err) < 0)
        return NULL;
    size_t count = list ? list->count : 0;
    if (type == SYSTEM && count > 0) {
        value_error(list, err, "needs defaultingType: List");
        return NULL;
    }
    struct spread_args *parsed = arena_new(arena, struct spread_args);
    parsed->defaults.items = arena_array(arena, struct spread_constraint, count + 2);
    parsed->defaults_are_systems = type == SYSTEM;
    if (type == SYSTEM) {
        add_system_default(&parsed->defaults, LABEL_HOSTNAME, 3, arena);
        add_system_default(&parsed->defaults, LABEL_ZONE, 5, arena);
    }
    for (size_t i = 0; i < count; i++)
        if (parse_constraint(list->items[i], &parsed->defaults, arena, err) < 0)
            return NULL;
    return parsed;
}
