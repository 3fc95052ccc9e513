#include "api/pod_matcher.h"

#include "base/atom.h"

enum {
    LONGEST_SPLIT = 16 /* Requirements, values and namespaces. */
};

static void retain_matcher(void *value, UNUSED const void *source)
{
    const struct pod_matcher *matcher = value;
    pool_ref(matcher->selector);
    pool_ref(matcher->namespace_selector);
    for (size_t i = 0; i < matcher->n_namespaces; i++)
        atom_ref(matcher->namespaces[i]);
}

static void release_matcher(const void *value)
{
    const struct pod_matcher *matcher = value;
    pool_unref(matcher->selector);
    pool_unref(matcher->namespace_selector);
    for (size_t i = 0; i < matcher->n_namespaces; i++)
        atom_unref(matcher->namespaces[i]);
}

const struct pod_matcher *pod_matcher_create(const struct selector *selector, const struct selector *namespace_selector,
                                             const char *const *namespaces, size_t n_namespaces, struct arena *arena)
{
    static struct pool pool = { .build = retain_matcher, .destroy = release_matcher };
    struct atom_set listed = n_namespaces > 1 ? atom_set_create(namespaces, n_namespaces, arena)
                                              : (struct atom_set){ namespaces, n_namespaces };
    size_t size = sizeof(struct pod_matcher) + listed.count * sizeof(*namespaces);
    cleanup_free struct pod_matcher *draft = xmalloc(size);
    *draft = (struct pod_matcher){ selector, namespace_selector, listed.count };
    for (size_t i = 0; i < listed.count; i++)
        draft->namespaces[i] = listed.items[i];
    const struct pod_matcher *matcher = pool_intern(&pool, draft, size, NULL);
    arena_defer(arena, pool_unref, matcher);
    return matcher;
}

static const struct requirement *find_exclusion(const struct pod_matcher *matcher)
{
    const struct selector *selector = matcher->selector;
    const struct requirement *found = NULL;
    size_t size = selector->count + matcher->n_namespaces;
    for (size_t i = 0; i < selector->count && size <= LONGEST_SPLIT; i++) {
        size += selector->requirements[i].n_values;
        found = selector->requirements[i].op == MATCH_NOT_IN ? &selector->requirements[i] : found;
    }
    return size <= LONGEST_SPLIT ? found : NULL;
}

static const struct pod_matcher *with_requirements(const struct pod_matcher *matcher,
                                                   const struct requirement *requirements, size_t count,
                                                   struct arena *arena)
{
    return pod_matcher_create(selector_from_requirements(requirements, count, arena), matcher->namespace_selector,
                              matcher->namespaces, matcher->n_namespaces, arena);
}

struct matcher_split pod_matcher_split(const struct pod_matcher *matcher, struct arena *arena)
{
    const struct requirement *exclusion = matcher->selector ? find_exclusion(matcher) : NULL;
    if (!exclusion)
        return (struct matcher_split){ 0 };
    struct requirement requirements[LONGEST_SPLIT];
    size_t count = 0;
    for (size_t i = 0; i < matcher->selector->count; i++)
        if (&matcher->selector->requirements[i] != exclusion)
            requirements[count++] = matcher->selector->requirements[i];
    requirements[count] = *exclusion;
    requirements[count].op = MATCH_IN;
    return (struct matcher_split){ with_requirements(matcher, requirements, count, arena),
                                   with_requirements(matcher, requirements, count + 1, arena) };
}
