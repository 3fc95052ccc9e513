#include "api/pod_volumes.h"

#include "base/text.h"

enum cloud {
    CLOUD_AWS,
    CLOUD_GCE,
    CLOUD_AZURE,
    CLOUD_CINDER,
    CLOUD_PORTWORX
};

static const struct {
    const char *plugin, *driver;
} migrations[] = {
    [CLOUD_AWS] = { "kubernetes.io/aws-ebs", "ebs.csi.aws.com" },
    [CLOUD_GCE] = { "kubernetes.io/gce-pd", "pd.csi.storage.gke.io" },
    [CLOUD_AZURE] = { "kubernetes.io/azure-disk", "disk.csi.azure.com" },
    [CLOUD_CINDER] = { "kubernetes.io/cinder", "cinder.csi.openstack.org" },
    [CLOUD_PORTWORX] = { "kubernetes.io/portworx-volume", DRIVER_PORTWORX },
};

const char *migrated_provisioner(const char *provisioner)
{
    for (size_t i = 0; i < ARRAY_LEN(migrations); i++)
        if (string_equals(provisioner, migrations[i].plugin))
            return migrations[i].driver;
    return NULL;
}

static struct attachable migrated(enum cloud cloud, const char *handle, struct arena *arena)
{
    return (struct attachable){ arena_atom(arena, migrations[cloud].driver), arena_atom(arena, handle), true };
}

struct attachable attachable_in_tree(const VolumeSource *source, struct arena *arena)
{
    if (source->aws_elastic_block_store) {
        const char *id = source->aws_elastic_block_store->volume_id; /* It may be aws://ZONE/ID. */
        return migrated(CLOUD_AWS, strrchr(id, '/') ? strrchr(id, '/') + 1 : id, arena);
    }
    if (source->gce_persistent_disk)
        return migrated(CLOUD_GCE, source->gce_persistent_disk->pd_name, arena);
    if (source->azure_disk)
        return migrated(CLOUD_AZURE, source->azure_disk->disk_uri, arena);
    if (source->cinder)
        return migrated(CLOUD_CINDER, source->cinder->volume_id, arena);
    if (source->portworx_volume)
        return migrated(CLOUD_PORTWORX, source->portworx_volume->volume_id, arena);
    return (struct attachable){ 0 };
}

static struct disk exclusive(enum disk_type type, const char *id, bool read_only, struct arena *arena)
{
    return (struct disk){ .type = type, .id = arena_atom(arena, id), .read_only = read_only };
}

static struct disk disk_from_source(const VolumeSource *source, struct arena *arena)
{
    struct disk disk = { .type = DISK_FREELY_SHARED };
    if (source->aws_elastic_block_store) {
        disk = exclusive(DISK_AWS, source->aws_elastic_block_store->volume_id, false, arena);
    } else if (source->gce_persistent_disk) {
        const GceDisk *gce = source->gce_persistent_disk;
        disk = exclusive(DISK_GCE, gce->pd_name, gce->read_only, arena);
    } else if (source->iscsi) {
        disk = exclusive(DISK_ISCSI, source->iscsi->iqn, source->iscsi->read_only, arena);
    } else if (source->rbd) {
        const RbdDisk *rbd = source->rbd;
        disk = exclusive(DISK_RBD, arena_printf(arena, "%s/%s", rbd->pool, rbd->image), rbd->read_only, arena);
        disk.monitors = arena_atoms(arena, rbd->monitors, rbd->n_monitors);
        disk.n_monitors = rbd->n_monitors;
    }
    disk.attachable = attachable_in_tree(source, arena);
    return disk;
}

static int compare_names(const void *first, const void *second)
{
    uintptr_t a = (uintptr_t) * (const char *const *)first, b = (uintptr_t) * (const char *const *)second;
    return a < b ? -1 : a > b;
}

static int compare_disk_uses(const void *first, const void *second)
{
    const struct disk_use *a = first, *b = second;
    if (a->id != b->id)
        return compare_names(&a->id, &b->id);
    return a->type != b->type ? (int)a->type - (int)b->type : compare_names(&a->monitor, &b->monitor);
}

static size_t count_uses(const struct disk *disk)
{
    return disk->type == DISK_RBD ? disk->n_monitors : disk->type != DISK_FREELY_SHARED;
}

static void index_disk_uses(struct pod_volumes *volumes)
{
    size_t count = 0;
    for (size_t i = 0; i < volumes->n_disks; i++)
        count += count_uses(&volumes->disks[i]);
    struct disk_use *uses = volumes->disk_uses = arena_array(&volumes->arena, struct disk_use, count), *next = uses;
    for (const struct disk *disk = volumes->disks; disk < volumes->disks + volumes->n_disks; disk++)
        for (size_t i = 0; i < count_uses(disk); i++)
            *next++ = (struct disk_use){ disk->id, disk->type == DISK_RBD ? disk->monitors[i] : NULL, disk->type,
                                         disk->read_only };
    qsort(uses, count, sizeof(*uses), compare_disk_uses);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_disk_uses(&uses[volumes->n_disk_uses - 1], &uses[i]) == 0)
            uses[volumes->n_disk_uses - 1].read_only &= uses[i].read_only;
        else
            uses[volumes->n_disk_uses++] = uses[i];
    }
}

static void sort_for_look_ups(struct pod_volumes *volumes)
{
    volumes->claim_names = arena_array(&volumes->arena, const char *, volumes->n_claims);
    for (size_t i = 0; i < volumes->n_claims; i++)
        volumes->claim_names[i] = volumes->claims[i].name;
    qsort(volumes->claim_names, volumes->n_claims, sizeof(*volumes->claim_names), compare_names);
    index_disk_uses(volumes);
}

static void build_volumes(void *value, const void *source)
{
    struct pod_volumes *volumes = value;
    const VolumesShape *shape = source;
    size_t n_claims = 0;
    for (size_t i = 0; i < shape->n_sources; i++)
        n_claims += shape->sources[i]->persistent_volume_claim != NULL;
    volumes->claims = arena_array(&volumes->arena, struct claim_use, n_claims);
    volumes->disks = arena_array(&volumes->arena, struct disk, shape->n_sources - n_claims);
    for (size_t i = 0; i < shape->n_sources; i++) {
        const VolumeSource *each = shape->sources[i];
        if (each->persistent_volume_claim)
            volumes->claims[volumes->n_claims++] =
                (struct claim_use){ arena_atom(&volumes->arena, each->persistent_volume_claim->claim_name),
                                    each->ephemeral != NULL };
        else
            volumes->disks[volumes->n_disks++] = disk_from_source(each, &volumes->arena);
    }
    sort_for_look_ups(volumes);
}

static void destroy_volumes(const void *value)
{
    arena_free(&((struct pod_volumes *)value)->arena);
}

static bool bears_on_placement(const VolumeSource *source)
{
    return source->persistent_volume_claim || source->ephemeral || source->gce_persistent_disk || source->iscsi ||
           source->aws_elastic_block_store || source->rbd || source->cinder || source->azure_disk ||
           source->portworx_volume;
}

static VolumeSource *with_claim_named(const Volume *volume, const char *pod_name, struct arena *scratch)
{
    VolumeSource *source = arena_copy(scratch, volume->inline_source, sizeof(*source));
    source->ephemeral = message_create(&ephemeral_source__descriptor, scratch);
    source->persistent_volume_claim = message_create(&claim_source__descriptor, scratch);
    source->persistent_volume_claim->claim_name = arena_printf(scratch, "%s-%s", pod_name, string_or(volume->name, ""));
    return source;
}

const struct pod_volumes *pod_volumes_from_spec(const PodSpec *spec, const char *pod_name, struct arena *scratch)
{
    static struct pool pool = { .build = build_volumes,
                                .destroy = destroy_volumes,
                                .value_size = sizeof(struct pod_volumes) };
    VolumesShape shape = VOLUMES_SHAPE__INIT;
    shape.sources = arena_array(scratch, VolumeSource *, spec->n_volumes);
    for (size_t i = 0; i < spec->n_volumes; i++) {
        VolumeSource *source = spec->volumes[i]->inline_source;
        if (source && bears_on_placement(source))
            shape.sources[shape.n_sources++] =
                source->ephemeral ? with_claim_named(spec->volumes[i], pod_name, scratch) : source;
    }
    return shape.n_sources > 0 ? message_intern(&pool, &shape.base, scratch) : NULL;
}

bool pod_volumes_clash(const struct pod_volumes *a, const struct pod_volumes *b)
{
    if (!a || !b)
        return false;
    const struct pod_volumes *fewer = a->n_disk_uses < b->n_disk_uses ? a : b, *more = fewer == a ? b : a;
    for (const struct disk_use *use = fewer->disk_uses; use < fewer->disk_uses + fewer->n_disk_uses; use++) {
        const struct disk_use *same = bsearch(use, more->disk_uses, more->n_disk_uses, sizeof(*use), compare_disk_uses);
        if (same && !(same->read_only && use->read_only))
            return true;
    }
    return false;
}

bool pod_volumes_use_claim(const struct pod_volumes *volumes, const char *name)
{
    return volumes && bsearch(&name, volumes->claim_names, volumes->n_claims, sizeof(name), compare_names);
}

bool pod_volumes_share_a_claim(const struct pod_volumes *a, const struct pod_volumes *b)
{
    if (!a || !b)
        return false;
    const struct pod_volumes *fewer = a->n_claims < b->n_claims ? a : b;
    for (size_t i = 0; i < fewer->n_claims; i++)
        if (pod_volumes_use_claim(fewer == a ? b : a, fewer->claims[i].name))
            return true;
    return false;
}
