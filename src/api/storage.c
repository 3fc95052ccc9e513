#include "api/storage.h"

#include "api/quantity.h"
#include "base/suggest.h"

static const char *annotation(const ObjectMeta *meta, const char *key)
{
    return entries_get(meta->annotations, meta->n_annotations, key);
}

static const char *class_of(const ObjectMeta *meta, const char *in_spec, struct arena *arena)
{
    const char *annotated = annotation(meta, "volume.beta.kubernetes.io/storage-class");
    return arena_atom_nonempty(arena, annotated ? annotated : in_spec);
}

static int64_t storage_bytes(QuantityEntry *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_equals(entries[i]->key, "storage"))
            return quantity_to_units(quantity_from_message(entries[i]->value, 0));
    return 0;
}

static unsigned access_modes(char *const *modes, size_t count)
{
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++) {
        int index = name_index(modes[i], NAMES("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"));
        bits |= index < 0 ? ACCESS_UNKNOWN : 1U << index;
    }
    return bits;
}

void volume_claim_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    struct volume_claim *claim = (struct volume_claim *)object;
    const PersistentVolumeClaim *wire = message;
    const ObjectMeta *meta = wire->metadata;
    const ClaimSpec *spec = OR_EMPTY(wire->spec);
    const ResourceRequirements *resources = OR_EMPTY(spec->resources);
    claim->terms = (struct storage_terms){
        .class_name = class_of(meta, spec->storage_class_name, arena),
        .attributes_class = arena_atom_nonempty(arena, spec->volume_attributes_class_name),
        .bytes = storage_bytes(resources->requests, resources->n_requests),
        .access_modes = access_modes(spec->access_modes, spec->n_access_modes),
        .is_block = string_equals(spec->volume_mode, "Block"),
    };
    claim->selector = selector_from_message(spec->selector, arena);
    claim->volume_name = arena_atom_nonempty(arena, spec->volume_name);
    claim->selected_node = arena_atom_nonempty(arena, annotation(meta, ANNOTATION_SELECTED_NODE));
    claim->controller_uid = arena_atom_nonempty(arena, OR_EMPTY(controller_of(meta))->uid);
    claim->is_bound = claim->volume_name && annotation(meta, "pv.kubernetes.io/bind-completed");
    claim->is_lost = string_equals(OR_EMPTY(wire->status)->phase, "Lost");
}

static struct attachable attachable_of(const PersistentVolumeSource *source, struct arena *arena)
{
    if (source->csi)
        return (struct attachable){ arena_atom_nonempty(arena, source->csi->driver),
                                    arena_atom(arena, source->csi->volume_handle), false };
    return attachable_in_tree(&(VolumeSource){ .gce_persistent_disk = source->gce_persistent_disk,
                                               .aws_elastic_block_store = source->aws_elastic_block_store,
                                               .cinder = source->cinder,
                                               .azure_disk = source->azure_disk,
                                               .portworx_volume = source->portworx_volume },
                              arena);
}

void volume_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    struct volume *volume = (struct volume *)object;
    const PersistentVolume *wire = message;
    const PersistentVolumeSpec *spec = OR_EMPTY(wire->spec);
    volume->terms = (struct storage_terms){
        .class_name = class_of(wire->metadata, spec->storage_class_name, arena),
        .attributes_class = arena_atom_nonempty(arena, spec->volume_attributes_class_name),
        .bytes = storage_bytes(spec->capacity, spec->n_capacity),
        .access_modes = access_modes(spec->access_modes, spec->n_access_modes),
        .is_block = string_equals(spec->volume_mode, "Block"),
    };
    volume->affinity = node_selector_from_message(OR_EMPTY(spec->node_affinity)->required, arena);
    volume->attachable = attachable_of(OR_EMPTY(spec->inline_source), arena);
    volume->is_available = string_equals(OR_EMPTY(wire->status)->phase, "Available");
    if (spec->claim_ref) {
        volume->claim_ns = arena_atom(arena, spec->claim_ref->namespace_);
        volume->claim_name = arena_atom(arena, spec->claim_ref->name);
        volume->claim_uid = arena_atom_nonempty(arena, spec->claim_ref->uid);
    }
}

static struct node_term term_from_topology(const TopologyTerm *message, struct arena *arena)
{
    size_t count = message->n_match_label_expressions;
    struct node_term term = { .on_labels = arena_array(arena, struct requirement, count), .n_on_labels = count };
    for (size_t i = 0; i < count; i++) {
        const TopologyRequirement *each = message->match_label_expressions[i];
        term.on_labels[i] = (struct requirement){ .op = MATCH_IN,
                                                  .key = arena_atom(arena, each->key),
                                                  .values = arena_atoms(arena, each->values, each->n_values),
                                                  .n_values = each->n_values };
        term.on_labels[i].listed = atom_set_create(term.on_labels[i].values, each->n_values, arena);
    }
    return term;
}

void storage_class_convert(struct object *object, const void *message, struct arena *arena,
                           UNUSED struct arena *scratch)
{
    struct storage_class *class = (struct storage_class *)object;
    const StorageClass *wire = message;
    if (!string_equals(wire->provisioner, "kubernetes.io/no-provisioner"))
        class->provisioner = arena_atom_nonempty(arena, wire->provisioner);
    class->migrated_driver = arena_atom(arena, migrated_provisioner(wire->provisioner));
    class->waits_for_consumer = string_equals(wire->volume_binding_mode, "WaitForFirstConsumer");
    class->is_default =
        string_equals(annotation(wire->metadata, "storageclass.kubernetes.io/is-default-class"), "true");
    if (wire->n_allowed_topologies == 0)
        return;
    struct node_selector *topologies = arena_new(arena, struct node_selector);
    topologies->terms = arena_array(arena, struct node_term, wire->n_allowed_topologies);
    for (; topologies->count < wire->n_allowed_topologies; topologies->count++)
        topologies->terms[topologies->count] = term_from_topology(wire->allowed_topologies[topologies->count], arena);
    class->topologies = topologies;
}

void csi_node_convert(struct object *object, const void *message, struct arena *arena, UNUSED struct arena *scratch)
{
    struct csi_node *node = (struct csi_node *)object;
    const CsiNode *wire = message;
    const CsiNodeSpec *spec = OR_EMPTY(wire->spec);
    const char *migrated = annotation(wire->metadata, "storage.alpha.kubernetes.io/migrated-plugins");
    node->migrates_portworx = migrated && strstr(migrated, "kubernetes.io/portworx-volume");
    node->drivers = arena_array(arena, const char *, spec->n_drivers);
    for (; node->n_drivers < spec->n_drivers; node->n_drivers++)
        node->drivers[node->n_drivers] = arena_atom(arena, spec->drivers[node->n_drivers]->name);
    node->limits = arena_array(arena, struct volume_limit, spec->n_drivers);
    for (size_t i = 0; i < spec->n_drivers; i++)
        if (OR_EMPTY(spec->drivers[i]->allocatable)->has_count)
            node->limits[node->n_limits++] = (struct volume_limit){ arena_atom(arena, spec->drivers[i]->name),
                                                                    spec->drivers[i]->allocatable->count };
}

void csi_driver_convert(struct object *object, const void *message, UNUSED struct arena *arena,
                        UNUSED struct arena *scratch)
{
    struct csi_driver *driver = (struct csi_driver *)object;
    const CsiDriverSpec *spec = OR_EMPTY(((const CsiDriver *)message)->spec);
    driver->reports_capacity = spec->storage_capacity;
    driver->must_be_installed = spec->prevent_pod_scheduling_if_missing;
}

void storage_capacity_convert(struct object *object, const void *message, struct arena *arena,
                              UNUSED struct arena *scratch)
{
    struct storage_capacity *capacity = (struct storage_capacity *)object;
    const CsiStorageCapacity *wire = message;
    const Quantity *largest = wire->maximum_volume_size ? wire->maximum_volume_size : wire->capacity;
    capacity->class_name = arena_atom(arena, wire->storage_class_name);
    capacity->nodes = selector_from_message(wire->node_topology, arena);
    capacity->largest_volume = largest ? quantity_to_units(quantity_from_message(largest, 0)) : -1;
    capacity->total = wire->capacity ? quantity_to_units(quantity_from_message(wire->capacity, 0)) : INT64_MAX;
}

void volume_attachment_convert(struct object *object, const void *message, struct arena *arena,
                               UNUSED struct arena *scratch)
{
    struct volume_attachment *attachment = (struct volume_attachment *)object;
    const VolumeAttachmentSpec *spec = OR_EMPTY(((const VolumeAttachment *)message)->spec);
    attachment->attacher = arena_atom_nonempty(arena, spec->attacher);
    attachment->volume_name = arena_atom_nonempty(arena, OR_EMPTY(spec->source)->persistent_volume_name);
    attachment->node_name = arena_atom_nonempty(arena, spec->node_name);
}

uint64_t volume_group(const struct object *object)
{
    const struct volume *volume = (const struct volume *)object;
    return volume->claim_name ? name_key(volume->claim_ns, volume->claim_name)
                              : name_key(NULL, volume->terms.class_name);
}

uint64_t storage_capacity_group(const struct object *object)
{
    return name_key(NULL, ((const struct storage_capacity *)object)->class_name);
}

uint64_t volume_attachment_group(const struct object *object)
{
    return name_key(NULL, ((const struct volume_attachment *)object)->node_name);
}

static bool has_the_shape(const struct volume *volume, const struct volume_claim *claim)
{
    const struct storage_terms *offer = &volume->terms, *wanted = &claim->terms;
    return offer->class_name == wanted->class_name && offer->bytes >= wanted->bytes &&
           offer->is_block == wanted->is_block && offer->attributes_class == wanted->attributes_class &&
           !volume->meta.deleting;
}

bool volume_could_serve(const struct volume *volume, const struct volume_claim *claim)
{
    if (!has_the_shape(volume, claim))
        return false;
    if (volume->claim_name)
        return volume_names_claim(volume, claim);
    return volume->is_available && !(claim->terms.access_modes & ~volume->terms.access_modes) &&
           (!claim->selector || selector_matches(claim->selector, volume->meta.labels));
}
