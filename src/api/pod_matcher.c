#include "api/pod_matcher.h"

#include "base/atom.h"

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
    size_t size = sizeof(struct pod_matcher) + n_namespaces * sizeof(*namespaces);
    cleanup_free struct pod_matcher *draft = xmalloc(size);
    *draft = (struct pod_matcher){ selector, namespace_selector, n_namespaces };
    for (size_t i = 0; i < n_namespaces; i++)
        draft->namespaces[i] = namespaces[i];
    const struct pod_matcher *matcher = pool_intern(&pool, draft, size, NULL);
    arena_defer(arena, pool_unref, matcher);
    return matcher;
}

bool pod_matcher_lists(const struct pod_matcher *matcher, const char *ns)
{
    for (size_t i = 0; i < matcher->n_namespaces; i++)
        if (matcher->namespaces[i] == ns)
            return true;
    return false;
}
