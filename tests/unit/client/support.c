#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct pod *pod_named(const char *name, const char *status)
{
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    const char *json = arena_printf(&arena,
                                    "{\"metadata\": {\"name\": \"%s\", \"namespace\": \"team\", \"uid\": \"u1\","
                                    "\"resourceVersion\": \"7\", \"generation\": 2}, \"status\": %s}",
                                    name, status);
    const struct value *value = document_read_json(&arena, "pod", json, strlen(json), &err);
    struct object *pod = value ? object_from_value(KIND_POD, value, &arena, &err) : NULL;
    if (!pod)
        fail_msg("%s", err.message);
    return (struct pod *)pod;
}

static char *folder;

int enter_scratch_folder(UNUSED void **state)
{
    folder = xasprintf("%s/berth-XXXXXX", string_or(getenv("TMPDIR"), "/tmp"));
    if (!mkdtemp(folder))
        return -1;
    setenv("HOME", folder, 1);
    setenv("BERTH_SERVICE_ACCOUNT_DIR", "account", 1);
    unsetenv("KUBECONFIG");
    unsetenv("KUBERNETES_SERVICE_HOST");
    return freopen("/dev/null", "r", stdin) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type, UNUSED struct FTW *walk)
{
    return remove(path);
}

int leave_scratch_folder(UNUSED void **state)
{
    cleanup_free char *path = take_ptr(&folder);
    return chdir("/") < 0 ? -1 : nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void put_file(const char *path, const char *content)
{
    cleanup_free char *parent = xstrndup(path, strcspn(path, "/"));
    if (strchr(path, '/'))
        mkdir(parent, 0700);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(content, file);
    assert_int_equal(fclose(file), 0);
}
