/* Finding the files that -f names. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "snapshot/intake.h"

enum {
    DEEPEST_FOLDER = 16
};

static int read_path(struct manifests *manifests, const char *path, int depth, struct error *err);

static int read_folder(struct manifests *manifests, const char *path, int depth, struct error *err)
{
    if (depth > DEEPEST_FOLDER)
        return error_set(err, "%s: folders nested deeper than the limit of %d", path, DEEPEST_FOLDER);
    struct dirent **names;
    int count = scandir(path, &names, NULL, alphasort), status = 0;
    if (count < 0)
        return error_set(err, "open %s: %s", path, strerror(errno));
    for (int i = 0; i < count; i++) {
        cleanup_free char *inner = xasprintf("%s%s%s", path, string_ends_with(path, "/") ? "" : "/", names[i]->d_name);
        if (status == 0 && names[i]->d_name[0] != '.')
            status = read_path(manifests, inner, depth + 1, err);
        free(names[i]);
    }
    free(names);
    return status;
}

static bool is_named_as_manifest(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0 || strcasecmp(dot, ".json") == 0);
}

static int read_path(struct manifests *manifests, const char *path, int depth, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_folder(manifests, path, depth, err);
    if (depth > 0 && !is_named_as_manifest(path))
        return 0;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_set(err, "open %s: %s", path, strerror(errno));
    int result = document_stream(stream, path, &(struct document_visitor){ manifests_visit, manifests }, err);
    fclose(stream);
    return result;
}

int manifests_read(struct manifests *manifests, const char *path, struct error *err)
{
    size_t n_before = manifests->n_read;
    bool is_input = string_equals(path, "-");
    if ((is_input
             ? document_stream(stdin, "standard input", &(struct document_visitor){ manifests_visit, manifests }, err)
             : read_path(manifests, path, 0, err)) < 0)
        return -1;
    return manifests->n_read > n_before
               ? 0
               : error_set(err, "%s: there are no objects in it", is_input ? "standard input" : path);
}
