/* The record of what is under way for each claim. */
#include "plugins/devices/devices.h"

static uint64_t key_of(const struct resource_claim *claim)
{
    return hash_combine(name_key(claim->meta.ns, claim->meta.name), hash_string(claim->meta.uid));
}

struct dossier *dossier_find(const struct devices *devices, const struct resource_claim *claim)
{
    return devices->dossiers.count > 0 ? map_get(&devices->dossiers, key_of(claim)) : NULL;
}

struct dossier *dossier_open(struct devices *devices, const struct resource_claim *claim)
{
    struct dossier *dossier = dossier_find(devices, claim);
    if (!dossier) {
        dossier = xmalloc(sizeof(*dossier));
        *dossier = (struct dossier){ .key = key_of(claim), .claim = object_ref(claim) };
        map_put(&devices->dossiers, dossier->key, dossier);
    }
    return dossier;
}

void dossier_close_if_idle(struct devices *devices, struct dossier *dossier)
{
    if (dossier->holders.count + dossier->n_undos > 0)
        return;
    inventory_count(&devices->inventory, dossier->promise, NULL, -1);
    map_remove(&devices->dossiers, dossier->key);
    object_unref(dossier->claim);
    arena_free(&dossier->arena);
    free(dossier);
}

void dossier_void_promise(struct devices *devices, struct dossier *dossier)
{
    inventory_count(&devices->inventory, take_ptr(&dossier->promise), NULL, -1);
    devices->has_freed = true;
    scheduler_set_timer(&devices->run, 0);
}

const struct resource_claim *dossier_current_claim(const struct devices *devices, const struct dossier *dossier)
{
    const struct object *first = &dossier->claim->meta;
    const struct resource_claim *claim =
        cache_find_object(devices->run.cache, KIND_RESOURCE_CLAIM, first->ns, first->name);
    return claim && string_equals(claim->meta.uid, first->uid) ? claim : NULL;
}
