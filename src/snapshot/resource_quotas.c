#include "snapshot/resource_quotas.h"

#include "api/from_document.h"
#include "base/suggest.h"
#include "snapshot/intake.h"

enum measure {
    MEASURE_PODS,
    MEASURE_REQUESTS,
    MEASURE_LIMITS,
    MEASURE_OTHER /* Claims, Services and counts of other objects. */
};

struct hard_limit {
    const char *key;      /* "requests.cpu" */
    const char *resource; /* An atom. */
    enum measure measure;
    int64_t hard;
    int64_t used; /* By the quota's status; -1 if that does not say. */
    size_t index; /* In quota_usage.used. */
};

enum scope {
    SCOPE_TERMINATING,
    SCOPE_NOT_TERMINATING,
    SCOPE_BEST_EFFORT,
    SCOPE_NOT_BEST_EFFORT,
    SCOPE_PRIORITY_CLASS,
    SCOPE_OTHER
};

struct scope_rule {
    enum scope scope;
    struct requirement on_class;
};

struct resource_quota {
    struct resource_quota *next; /* In its namespace. */
    const char *name;
    bool is_stored;
    struct hard_limit *lines;
    struct scope_rule *rules;
    size_t n_lines, n_rules;
};

static struct resource_quota *quotas_in(const struct manifests *manifests, const char *ns)
{
    return manifests->resource_quotas.count > 0 ? map_get(&manifests->resource_quotas, hash_string(ns)) : NULL;
}

static enum measure measure_of(const char *key, const char **resource)
{
    bool is_limit = string_starts_with(key, "limits."), is_request = string_starts_with(key, "requests.");
    *resource = is_limit || is_request ? strchr(key, '.') + 1 : key;
    if (string_equals(key, "pods") || string_equals(key, "count/pods"))
        return MEASURE_PODS;
    if (name_index(*resource, NAMES(RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_EPHEMERAL)) >= 0)
        return is_limit ? MEASURE_LIMITS : MEASURE_REQUESTS;
    if (!is_limit && (string_starts_with(*resource, "hugepages-") || (is_request && strchr(*resource, '/'))))
        return MEASURE_REQUESTS;
    return MEASURE_OTHER;
}

static int read_amount(const struct value *value, const char *resource, int64_t *amount, struct error *err)
{
    cleanup_arena struct arena scratch = { 0 };
    if (!value)
        return 0;
    const Quantity *message = message_from_value(&quantity__descriptor, value, UNKNOWN_FIELDS_IGNORED, &scratch, err);
    if (!message)
        return -1;
    quantity_t quantity = quantity_from_message(message, 0);
    *amount = string_equals(resource, RESOURCE_CPU) ? quantity_to_millis(quantity) : quantity_to_units(quantity);
    return 0;
}

static int read_lines(struct manifests *manifests, struct resource_quota *quota, const struct value *object,
                      struct error *err)
{
    const struct value *hard = value_get(value_get(object, "spec"), "hard"),
                       *used = value_get(value_get(object, "status"), "used");
    if (value_expect(hard, VALUE_MAP, err) < 0 || refuse_negative_members(hard, err) < 0)
        return -1;
    quota->n_lines = hard ? hard->count : 0;
    quota->lines = arena_array(&manifests->arena, struct hard_limit, quota->n_lines);
    for (size_t i = 0; i < quota->n_lines; i++) {
        struct hard_limit *line = &quota->lines[i];
        line->key = arena_atom(&manifests->arena, hard->items[i]->key);
        line->measure = measure_of(line->key, &line->resource);
        line->resource = arena_atom(&manifests->arena, line->resource);
        line->used = -1;
        line->index = manifests->n_quota_lines++;
        if (read_amount(hard->items[i], line->resource, &line->hard, err) < 0 ||
            read_amount(value_get(used, line->key), line->resource, &line->used, err) < 0)
            return -1;
    }
    return 0;
}

/* `given` is a scope's name, or an expression of the scopeSelector. */
static int read_rule(const struct value *given, struct scope_rule *rule, struct arena *arena, struct error *err)
{
    const char *name = "";
    bool is_expression = given->type == VALUE_MAP;
    if (value_to_string(is_expression ? value_get(given, "scopeName") : given, &name, err) < 0)
        return -1;
    int index =
        name_index(name, NAMES("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass"));
    rule->scope = index < 0 ? SCOPE_OTHER : (enum scope)index;
    rule->on_class.op = MATCH_EXISTS;
    if (!is_expression)
        return 0;
    Requirement *message = message_from_value(&requirement__descriptor, given, UNKNOWN_FIELDS_IGNORED, arena, err);
    if (!message)
        return -1;
    message->key = "scope";
    rule->on_class = requirement_from_message(message, arena);
    return 0;
}

static int read_rules(struct resource_quota *quota, const struct value *spec, struct arena *arena, struct error *err)
{
    const struct value *lists[] = { value_get(spec, "scopes"),
                                    value_get(value_get(spec, "scopeSelector"), "matchExpressions") };
    quota->rules =
        arena_array(arena, struct scope_rule, (lists[0] ? lists[0]->count : 0) + (lists[1] ? lists[1]->count : 0));
    for (size_t list = 0; list < ARRAY_LEN(lists); list++) {
        if (value_expect(lists[list], VALUE_LIST, err) < 0)
            return -1;
        for (size_t i = 0; lists[list] && i < lists[list]->count; i++)
            if (read_rule(lists[list]->items[i], &quota->rules[quota->n_rules++], arena, err) < 0)
                return -1;
    }
    return 0;
}

/* A manifest gives the limits, and the stored quota what is in use. */
static void merge(struct resource_quota *known, struct resource_quota later)
{
    bool known_wins = later.is_stored && !known->is_stored;
    struct resource_quota winner = known_wins ? *known : later, loser = known_wins ? later : *known;
    cleanup(map_free) struct map by_key = { 0 };
    for (size_t i = 0; i < loser.n_lines; i++)
        map_put(&by_key, map_key(loser.lines[i].key), &loser.lines[i]);
    for (size_t i = 0; i < winner.n_lines; i++) {
        const struct hard_limit *other = map_get(&by_key, map_key(winner.lines[i].key));
        if (other && winner.lines[i].used < 0)
            winner.lines[i].used = other->used;
    }
    winner.next = known->next;
    *known = winner;
}

int resource_quota_read(struct manifests *manifests, const ObjectMeta *meta, const struct value *object,
                        struct error *err)
{
    struct resource_quota quota = { .next = quotas_in(manifests, meta->namespace_),
                                    .name = arena_atom(&manifests->arena, meta->name),
                                    .is_stored = !string_is_empty(meta->uid) };
    if (read_lines(manifests, &quota, object, err) < 0 ||
        read_rules(&quota, value_get(object, "spec"), &manifests->arena, err) < 0)
        return -1;
    struct resource_quota *known = quota.next;
    while (known && known->name != quota.name)
        known = known->next;
    if (known)
        merge(known, quota);
    else
        map_put(&manifests->resource_quotas, hash_string(meta->namespace_),
                arena_copy(&manifests->arena, &quota, sizeof(quota)));
    return 0;
}

/* A quota on cpu or memory requires every container to state it. 0 for other resources. */
static unsigned statement_bit(enum measure measure, const char *resource)
{
    unsigned bit = string_equals(resource, RESOURCE_CPU) ? 1 : string_equals(resource, RESOURCE_MEMORY) ? 2 : 0;
    return measure == MEASURE_LIMITS ? bit << 2 : bit;
}

/* Returns the statement_bit()s that it has. Its limits then take the place of its requests, to be added up alike. */
static unsigned turn_to_limits(ResourceRequirements *resources)
{
    unsigned stated = 0;
    if (!resources)
        return 0;
    for (size_t i = 0; i < resources->n_requests; i++)
        stated |= statement_bit(MEASURE_REQUESTS, resources->requests[i]->key);
    for (size_t i = 0; i < resources->n_limits; i++)
        stated |= statement_bit(MEASURE_LIMITS, resources->limits[i]->key);
    resources->requests = resources->limits;
    resources->n_requests = resources->n_limits;
    return stated;
}

static void warn_of_unchecked(struct manifests *manifests, const struct resource_quota *quota, const char *ns)
{
    cleanup_text struct text unchecked = { 0 };
    for (size_t i = 0; i < quota->n_lines; i++)
        if (quota->lines[i].measure == MEASURE_OTHER)
            text_join(&unchecked, ", ", quota->lines[i].key);
    for (size_t i = 0; i < quota->n_rules; i++)
        if (quota->rules[i].scope == SCOPE_OTHER)
            text_join(&unchecked, ", ", "whatever is in its scope");
    if (unchecked.length == 0)
        return;
    cleanup_free char *detail = xasprintf("%s/%s: %s", ns, quota->name, unchecked.bytes);
    manifests_warn(manifests, "Part of a ResourceQuota is not checked", detail);
}

void recipe_note_limits(struct manifests *manifests, struct recipe *recipe)
{
    const struct resource_quota *quotas = quotas_in(manifests, recipe->ns);
    if (!quotas)
        return;
    for (const struct resource_quota *quota = quotas; quota && !recipe->is_stored; quota = quota->next)
        warn_of_unchecked(manifests, quota, recipe->ns);
    cleanup_arena struct arena scratch = { 0 };
    Pod *pod = recipe_template(recipe, &scratch);
    PodSpec *spec = pod->spec;
    admit_resources(manifests->snapshot, pod, &scratch);
    unsigned unstated = 0;
    for (size_t i = 0; i < spec->n_containers; i++)
        unstated |= ~turn_to_limits(spec->containers[i]->resources);
    for (size_t i = 0; i < spec->n_init_containers; i++)
        unstated |= ~turn_to_limits(spec->init_containers[i]->resources);
    recipe->unstated_resources = turn_to_limits(spec->resources) ? 0 : unstated;
    recipe->limits = requests_from_pod(spec, OR_EMPTY((PodStatus *)NULL), &scratch);
    arena_defer(&manifests->arena, pool_unref, recipe->limits);
}

static bool is_in_scope(const struct quota_usage *usage, const struct resource_quota *quota, const struct pod *pod)
{
    bool takes_default = !pod->common->priority_class && !pod->has_priority && usage->default_class;
    const char *class = takes_default ? usage->default_class->meta.name : pod->common->priority_class;
    bool is_best_effort =
        pod->requests->items[REQUEST_CPU].amount == 0 && pod->requests->items[REQUEST_MEMORY].amount == 0;
    for (const struct scope_rule *rule = quota->rules; rule < quota->rules + quota->n_rules; rule++) {
        const bool holds[SCOPE_OTHER + 1] = {
            [SCOPE_TERMINATING] = pod->common->deadline_seconds > 0,
            [SCOPE_NOT_TERMINATING] = pod->common->deadline_seconds == 0,
            [SCOPE_BEST_EFFORT] = is_best_effort,
            [SCOPE_NOT_BEST_EFFORT] = !is_best_effort,
            [SCOPE_PRIORITY_CLASS] = requirement_admits(&rule->on_class, class),
        };
        if (!holds[rule->scope])
            return false;
    }
    return true;
}

/* A pod keeps no limits, so they come from its template. Without one they are at least its requests. */
static int64_t amount_of(const struct hard_limit *line, const struct pod *pod, const struct recipe *recipe)
{
    if (line->measure == MEASURE_PODS || line->measure == MEASURE_OTHER)
        return line->measure == MEASURE_PODS;
    bool has_limits = line->measure == MEASURE_LIMITS && recipe && recipe->limits;
    return requests_amount(has_limits ? recipe->limits : pod->requests, line->resource);
}

enum lines {
    LINES_WITH_STATUS = 1,
    LINES_WITHOUT_STATUS = 2,
    LINES_ALL = 3
};

static void add(struct quota_usage *usage, const struct pod *pod, const struct recipe *recipe, int sign,
                enum lines lines)
{
    for (const struct resource_quota *quota = quotas_in(usage->manifests, pod->meta.ns); quota; quota = quota->next) {
        if (!is_in_scope(usage, quota, pod))
            continue;
        for (const struct hard_limit *line = quota->lines; line < quota->lines + quota->n_lines; line++)
            if (lines & (line->used < 0 ? LINES_WITHOUT_STATUS : LINES_WITH_STATUS))
                usage->used[line->index] =
                    clamp_to_int64(usage->used[line->index] + (__int128)sign * amount_of(line, pod, recipe));
    }
}

struct quota_usage quota_usage_start(const struct manifests *manifests)
{
    struct quota_usage usage = { .manifests = manifests,
                                 .used = xcalloc(manifests->n_quota_lines + 1, sizeof(int64_t)) };
    if (manifests->n_quota_lines == 0)
        return usage;
    snapshot_for_each (struct priority_class, class, manifests->snapshot, KIND_PRIORITY_CLASS)
        if (class->global_default && (!usage.default_class || class->value < usage.default_class->value))
            usage.default_class = class;
    map_for_each (const struct resource_quota, first, &manifests->resource_quotas)
        for (const struct resource_quota *quota = first; quota; quota = quota->next)
            for (const struct hard_limit *line = quota->lines; line < quota->lines + quota->n_lines; line++)
                usage.used[line->index] = clamp_to_int64(line->used);
    snapshot_for_each (struct pod, pod, manifests->snapshot, KIND_POD)
        if (!pod->finished && !pod_is_new(pod) && quotas_in(manifests, pod->meta.ns))
            add(&usage, pod, manifests_stored_recipe_of(manifests, pod), +1, LINES_WITHOUT_STATUS);
    vec_for_each (pod, &manifests->deleted)
        add(&usage, *pod, manifests_stored_recipe_of(manifests, *pod), -1, LINES_WITH_STATUS);
    return usage;
}

void quota_usage_free(struct quota_usage *usage)
{
    free(take_ptr(&usage->used));
}

const char *quota_usage_admit(struct quota_usage *usage, const struct pod *pod, const struct recipe *recipe,
                              struct arena *arena)
{
    for (const struct resource_quota *quota = quotas_in(usage->manifests, pod->meta.ns); quota; quota = quota->next) {
        if (!is_in_scope(usage, quota, pod))
            continue;
        for (const struct hard_limit *line = quota->lines; line < quota->lines + quota->n_lines; line++) {
            int64_t amount = amount_of(line, pod, recipe), used = usage->used[line->index];
            if (recipe && (recipe->unstated_resources & statement_bit(line->measure, line->resource)))
                return arena_printf(arena, "ResourceQuota %s/%s refuses the pod: every container must specify %s.",
                                    pod->meta.ns, quota->name, line->key);
            if (amount > 0 && amount > line->hard - used)
                return arena_printf(arena, "ResourceQuota %s/%s refuses the pod: it needs %s=%s, and %s of %s is used.",
                                    pod->meta.ns, quota->name, line->key,
                                    amount_describe(line->resource, amount, true, arena),
                                    amount_describe(line->resource, used, true, arena),
                                    amount_describe(line->resource, line->hard, true, arena));
        }
    }
    add(usage, pod, recipe, +1, LINES_ALL);
    return NULL;
}

void quota_usage_release(struct quota_usage *usage, const struct pod *pod)
{
    if (quotas_in(usage->manifests, pod->meta.ns))
        add(usage, pod, manifests_stored_recipe_of(usage->manifests, pod), -1, LINES_ALL);
}

bool quota_usage_refuses_replacement(const struct quota_usage *usage, const struct pod *pod)
{
    for (const struct resource_quota *quota = quotas_in(usage->manifests, pod->meta.ns); quota; quota = quota->next) {
        if (!is_in_scope(usage, quota, pod))
            continue;
        for (const struct hard_limit *line = quota->lines; line < quota->lines + quota->n_lines; line++) {
            bool is_stated = amount_of(line, pod, manifests_stored_recipe_of(usage->manifests, pod)) > 0;
            if (is_stated && usage->used[line->index] > line->hard)
                return true;
        }
    }
    return false;
}
