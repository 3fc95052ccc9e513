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
