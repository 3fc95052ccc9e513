/* New claims. One that waits for its first consumer is left to the scheduler. Any other is bound here, as the volume
 * controller would: to the smallest free volume that suits it, or else to one that its class is taken to provision. */
#include "api/storage.h"
#include "snapshot/intake.h"

static const struct storage_class *default_class(const struct snapshot *snapshot)
{
    const struct storage_class *newest = NULL;
    snapshot_for_each (struct storage_class, class, snapshot, KIND_STORAGE_CLASS)
        if (class->is_default && (!newest || class->meta.created > newest->meta.created))
            newest = class;
    return newest;
}

static struct volume *find_volume(const struct snapshot *snapshot, const struct volume_claim *claim)
{
    const struct volume *best = NULL;
    if (claim->volume_name) {
        best = snapshot_find(snapshot, KIND_VOLUME, NULL, claim->volume_name);
        return best && (!best->claim_name || volume_names_claim(best, claim)) ? (struct volume *)best : NULL;
    }
    snapshot_for_each (struct volume, volume, snapshot, KIND_VOLUME)
        if (volume_could_serve(volume, claim) &&
            (!best || volume->claim_name || (!best->claim_name && volume->terms.bytes < best->terms.bytes)))
            best = volume;
    return (struct volume *)best;
}

/* Where in its topologies the volume would be is unknown, so it is taken to be reachable throughout them. */
static struct volume *provision(const struct storage_class *class, const struct volume_claim *claim,
                                struct snapshot *made, struct arena *arena)
{
    struct volume *volume =
        volume_provision(class, arena_printf(arena, "pvc-%s-%s", claim->meta.ns, claim->meta.name), NULL);
    snapshot_put(made, &volume->meta);
    return volume;
}

/* No scheduler has seen either object yet, so they may still change. */
static void bind(struct volume_claim *claim, struct volume *volume)
{
    claim->is_bound = true;
    claim->volume_name = arena_atom(object_arena(&claim->meta), volume->meta.name);
    volume->claim_ns = arena_atom(object_arena(&volume->meta), claim->meta.ns);
    volume->claim_name = arena_atom(object_arena(&volume->meta), claim->meta.name);
}

static void complete(struct manifests *manifests, struct volume_claim *claim, bool names_class, struct snapshot *made)
{
    const struct snapshot *snapshot = manifests->snapshot;
    const struct storage_class *class = names_class
                                            ? snapshot_find(snapshot, KIND_STORAGE_CLASS, NULL, claim->terms.class_name)
                                            : default_class(snapshot);
    if (class && !names_class)
        claim->terms.class_name = arena_atom(object_arena(&claim->meta), class->meta.name);
    if (claim->is_bound || (class && class->waits_for_consumer && !claim->volume_name))
        return;
    cleanup_arena struct arena scratch = { 0 };
    bool may_take_volumes = made == snapshot && manifests->n_free_volumes > 0;
    struct volume *volume = may_take_volumes ? find_volume(snapshot, claim) : NULL;
    manifests->n_free_volumes -= volume != NULL;
    if (!volume && class && class->provisioner && !claim->volume_name)
        volume = provision(class, claim, made, &scratch);
    if (volume)
        bind(claim, volume);
    else
        manifests_warn(manifests, "A claim has no volume, and the input has no StorageClass to provision one",
                       string_or(claim->terms.class_name, "no class"));
}

void admit_claim(struct manifests *manifests, const PersistentVolumeClaim *message, struct snapshot *made)
{
    snapshot_put_message(made, KIND_VOLUME_CLAIM, message);
    const void *claim = snapshot_find(made, KIND_VOLUME_CLAIM, message->metadata->namespace_, message->metadata->name);
    complete(manifests, (struct volume_claim *)claim,
             OR_EMPTY(message->spec)->storage_class_name || ((const struct volume_claim *)claim)->terms.class_name,
             made);
}
