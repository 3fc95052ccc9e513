/* What `simulate -f` reads: manifests, dumps and the output of `kubectl cluster-info dump`. An error must name the
 * file, and whatever is accepted must enter a scheduler, with one pod of each workload. */
#include "input_file.h"
#include "snapshot/device_claims.h"
#include "snapshot/manifests.h"

static void load(struct manifests *manifests)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    manifests_settle(manifests);
    vec_for_each (recipe, &manifests->recipes) {
        int64_t number = 0;
        if (recipe->kind != OWNER_DAEMON_SET && !recipe->source.name)
            manifests_make_pod(manifests, recipe, &number, manifests->snapshot, &arena);
    }
    snapshot_add_daemon_pods(manifests->snapshot);
    snapshot_add_device_claims(manifests->snapshot);
    struct config *config = config_load(&(struct config_source){ .only_reads = true }, &err);
    struct sandbox *sandbox = snapshot_open_sandbox(manifests->snapshot, config);
    sandbox_destroy(&sandbox);
    config_destroy(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct snapshot snapshot = { 0 };
    struct manifests manifests = { .snapshot = &snapshot,
                                   .ns = "default",
                                   .validation = size % 4 ? VALIDATION_WARN : VALIDATION_STRICT,
                                   .applies = true,
                                   .reads_run_times = true };
    struct error err = { "" };
    const char *path = input_file(data, size);
    if (manifests_read(&manifests, path, &err) == 0)
        load(&manifests);
    else
        assert(string_starts_with(err.message, path));
    manifests_free(&manifests);
    snapshot_free(&snapshot);
    return 0;
}
