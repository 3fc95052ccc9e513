#include "api/taints.h"

#include "base/atom.h"
#include "base/atom_set.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

static unsigned effect_from_name(const char *name)
{
    if (string_equals(name, "NoSchedule"))
        return TAINT_NO_SCHEDULE;
    if (string_equals(name, "PreferNoSchedule"))
        return TAINT_PREFER_NO_SCHEDULE;
    return string_equals(name, "NoExecute") ? TAINT_NO_EXECUTE : TAINT_UNKNOWN_EFFECT;
}

struct taint taint_from_message(const Taint *message, struct arena *arena)
{
    return (struct taint){ arena_atom_nonempty(arena, message->key), arena_atom_nonempty(arena, message->value),
                           effect_from_name(message->effect) };
}

static void retain_taints(void *value, UNUSED const void *source)
{
    const struct taints *taints = value;
    for (size_t i = 0; i < taints->count; i++) {
        atom_ref(taints->items[i].key);
        atom_ref(taints->items[i].value);
    }
}

static void release_taints(const void *value)
{
    const struct taints *taints = value;
    for (size_t i = 0; i < taints->count; i++) {
        atom_unref(taints->items[i].key);
        atom_unref(taints->items[i].value);
    }
}

static struct pool pool = { .build = retain_taints, .destroy = release_taints };

const struct taints *taints_from_messages(Taint *const *messages, size_t count, struct arena *scratch)
{
    struct taints *draft = arena_alloc(scratch, sizeof(*draft) + count * sizeof(struct taint));
    cleanup(map_free) struct map seen = { 0 }; /* The API refuses a repeated taint, but a file may have one. */
    for (size_t i = 0; i < count; i++) {
        struct taint *taint = &draft->items[draft->count];
        taint->key = arena_atom_nonempty(scratch, messages[i]->key);
        taint->value = arena_atom_nonempty(scratch, messages[i]->value);
        taint->effect = effect_from_name(messages[i]->effect);
        uint64_t key = hash_combine(hash_combine(map_key(taint->key), map_key(taint->value)), taint->effect);
        draft->count += !map_put(&seen, key, taint);
    }
    return pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(struct taint), NULL);
}

const struct taints *taints_without(const struct taints *taints, const char *key, struct arena *scratch)
{
    struct taints *draft = arena_alloc(scratch, sizeof(*draft) + taints->count * sizeof(struct taint));
    for (size_t i = 0; i < taints->count; i++)
        if (!string_equals(taints->items[i].key, key))
            draft->items[draft->count++] = taints->items[i];
    return pool_intern(&pool, draft, sizeof(*draft) + draft->count * sizeof(struct taint), NULL);
}

const char *taint_effect_name(const struct taint *taint)
{
    return taint->effect == TAINT_NO_SCHEDULE  ? "NoSchedule"
           : taint->effect == TAINT_NO_EXECUTE ? "NoExecute"
                                               : "PreferNoSchedule";
}

const char *taint_describe(const struct taint *taint, struct arena *arena)
{
    return arena_printf(arena, "%s%s%s:%s", string_or(taint->key, ""), taint->value ? "=" : "",
                        string_or(taint->value, ""), taint_effect_name(taint));
}

bool taint_is_transient(const struct taint *taint)
{
    static const char *const keys[] = {
        TAINT_CORDON,
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/memory-pressure",
        "node.kubernetes.io/disk-pressure",
        "node.kubernetes.io/pid-pressure",
        "node.kubernetes.io/network-unavailable",
        "node.kubernetes.io/out-of-service",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.cloudprovider.kubernetes.io/shutdown",
        "node.cluster.x-k8s.io/uninitialized",
        "ToBeDeletedByClusterAutoscaler",
        "DeletionCandidateOfClusterAutoscaler",
        "karpenter.sh/disrupted",
        "karpenter.sh/disruption",
        "karpenter.sh/unregistered",
        "cloud.google.com/impending-node-termination",
    };
    static const char *const prefixes[] = {
        "readiness.k8s.io/",
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "status-taint.cluster-autoscaler.kubernetes.io/",
        "ignore-taint.cluster-autoscaler.kubernetes.io/",
        "aws-node-termination-handler/",
    };
    const char *key = string_or(taint->key, "");
    for (size_t i = 0; i < ARRAY_LEN(keys); i++)
        if (string_equals(key, keys[i]))
            return true;
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (string_starts_with(key, prefixes[i]))
            return true;
    return string_ends_with(key, "/agent-not-ready"); /* Cilium's, and some CSI drivers'. */
}

static int compare_tolerations(const void *first, const void *second)
{
    const struct toleration *a = first, *b = second;
    if (a->key != b->key)
        return atom_compare_addresses(&a->key, &b->key);
    return a->value != b->value ? atom_compare_addresses(&a->value, &b->value) : a->any_value - b->any_value;
}

static struct tolerations sorted_and_merged(struct tolerations given)
{
    qsort(given.items, given.count, sizeof(*given.items), compare_tolerations);
    struct tolerations merged = given;
    merged.count = 0;
    for (size_t i = 0; i < given.count; i++) {
        if (i > 0 && compare_tolerations(&given.items[i], &merged.items[merged.count - 1]) == 0)
            merged.items[merged.count - 1].effects |= given.items[i].effects;
        else
            merged.items[merged.count++] = given.items[i];
    }
    return merged;
}

/* Only the shortest spelling counts: no plus sign, no leading zero and no "-0". */
static bool read_decimal(const char *text, int64_t *number)
{
    if (!text)
        return false;
    char first = text[*text == '-'];
    return ((first >= '1' && first <= '9') || string_equals(text, "0")) && string_to_int64(text, number);
}

static unsigned effects_tolerated(const Toleration *message)
{
    return string_is_empty(message->effect) ? ~0U : effect_from_name(message->effect);
}

bool toleration_compares(const Toleration *message)
{
    return string_equals(message->operator_, "Gt") || string_equals(message->operator_, "Lt");
}

struct tolerations tolerations_from_messages(Toleration *const *messages, size_t count, struct arena *arena)
{
    struct tolerations tolerations = { .items = arena_array(arena, struct toleration, count) };
    for (size_t i = 0; i < count; i++) {
        const Toleration *message = messages[i];
        int64_t bound;
        if (toleration_compares(message) && read_decimal(message->value, &bound)) {
            if (!tolerations.comparing)
                tolerations.comparing = arena_array(arena, struct comparing_toleration, count - i);
            tolerations.comparing[tolerations.n_comparing++] =
                (struct comparing_toleration){ arena_atom_nonempty(arena, message->key), bound,
                                               string_equals(message->operator_, "Gt"), effects_tolerated(message) };
        }
        bool any_value = string_equals(message->operator_, "Exists");
        if (!any_value && !string_equals(string_or(message->operator_, "Equal"), "Equal"))
            continue; /* It compares, or has an operator from a later Kubernetes, which tolerates nothing here. */
        tolerations.items[tolerations.count++] = (struct toleration){
            .key = arena_atom_nonempty(arena, message->key),
            .value = any_value ? NULL : arena_atom_nonempty(arena, message->value),
            .any_value = any_value,
            .effects = effects_tolerated(message),
        };
    }
    return sorted_and_merged(tolerations);
}

static bool has_toleration(struct tolerations tolerations, const char *key, const struct taint *taint, bool any_value)
{
    struct toleration wanted = { .key = key, .value = any_value ? NULL : taint->value, .any_value = any_value };
    const struct toleration *found =
        bsearch(&wanted, tolerations.items, tolerations.count, sizeof(wanted), compare_tolerations);
    return found && (found->effects & taint->effect);
}

static bool tolerates_by_comparison(struct tolerations tolerations, const struct taint *taint)
{
    int64_t value;
    if (!read_decimal(taint->value, &value))
        return false;
    for (size_t i = 0; i < tolerations.n_comparing; i++) {
        const struct comparing_toleration *toleration = &tolerations.comparing[i];
        if ((toleration->effects & taint->effect) && (!toleration->key || toleration->key == taint->key) &&
            (toleration->wants_greater ? value > toleration->bound : value < toleration->bound))
            return true;
    }
    return false;
}

bool tolerates(struct tolerations tolerations, const struct taint *taint)
{
    if (tolerations.n_comparing > 0 && tolerates_by_comparison(tolerations, taint))
        return true;
    if (tolerations.count > LONGEST_SCAN)
        return has_toleration(tolerations, taint->key, taint, false) ||
               has_toleration(tolerations, taint->key, taint, true) ||
               has_toleration(tolerations, NULL, taint, false) || has_toleration(tolerations, NULL, taint, true);
    for (size_t i = 0; i < tolerations.count; i++) {
        const struct toleration *toleration = &tolerations.items[i];
        if ((toleration->effects & taint->effect) && (!toleration->key || toleration->key == taint->key) &&
            (toleration->any_value || toleration->value == taint->value))
            return true;
    }
    return false;
}

const struct taint *taints_first_repelling(const struct taints *taints, struct tolerations tolerations)
{
    for (size_t i = 0; i < taints->count; i++)
        if ((taints->items[i].effect & TAINT_REPELS) && !tolerates(tolerations, &taints->items[i]))
            return &taints->items[i];
    return NULL;
}
