/* Finding the files that -f names, and the objects in them. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "snapshot/held_items.h"
#include "snapshot/intake.h"

enum {
    DEEPEST_FOLDER = 16
};

struct file {
    struct manifests *manifests;
    bool may_be_stray; /* It was found in a folder, and has shown no object so far. */
    struct held_items held;
};

static bool names_its_kind(const struct value *value)
{
    return value_get(value, "kind") && value_get(value, "apiVersion");
}

/* A manifest that has lost a line still has two of these. A chart's values or its Chart.yaml have one at most. */
static bool looks_like_object(const struct value *value)
{
    if (value->type == VALUE_LIST)
        return value->count > 0 && looks_like_object(value->items[0]);
    int count = 0;
    for (const char *const *key = NAMES("apiVersion", "kind", "metadata", "spec", "items"); *key; key++)
        count += value_get(value, *key) != NULL;
    return count >= 2;
}

/* Some versions of Helm print this before a chart from a registry. */
static bool is_helm_notice(const struct value *value)
{
    return value->count == 2 && value_get(value, "Pulled") && value_get(value, "Digest");
}

static int visit(void *context, const struct value *value, const struct value *list, struct error *err)
{
    struct file *file = context;
    if (list && (file->held.packed.length > 0 || (!names_its_kind(list) && !names_its_kind(value)))) {
        held_items_add(&file->held, value);
        return 0;
    }
    if (!list && is_helm_notice(value))
        return 0;
    if (file->may_be_stray && !list && !looks_like_object(value)) {
        manifests_warn(file->manifests, "A file holds something other than Kubernetes objects, which is passed over",
                       value->file);
        text_free(&file->held.packed);
        return 0;
    }
    file->may_be_stray = false;
    const struct value *kind = list ? NULL : value_get(value, "kind");
    if (kind && string_equals(kind->text, "EventList"))
        manifests_warn(file->manifests,
                       "This kind of dump lacks volumes, budgets and quotas, and without -A most namespaces; "
                       "berth dump has them all",
                       "kubectl cluster-info dump");
    if (!list &&
        held_items_release(&file->held, value, &(struct document_visitor){ manifests_visit, file->manifests }, err) < 0)
        return -1;
    return manifests_visit(file->manifests, value, list, err);
}

static int read_stream(struct manifests *manifests, FILE *stream, const char *name, bool is_in_folder,
                       struct error *err)
{
    struct file file = { .manifests = manifests, .may_be_stray = is_in_folder };
    int status = document_stream(stream, name, &(struct document_visitor){ visit, &file }, err);
    text_free(&file.held.packed);
    return status;
}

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

/* For a file that describes its folder, whose manifests some tool would change. NULL for any other. */
static const char *warning_about(const char *name)
{
    if (name_index(name, NAMES("kustomization.yaml", "kustomization.yml", "Kustomization")) >= 0)
        return "A kustomization is not applied; to apply it, give the output of kubectl kustomize";
    if (string_equals(name, "Chart.yaml"))
        return "A chart is not rendered; to render it, give the output of helm template";
    return NULL;
}

static int read_path(struct manifests *manifests, const char *path, int depth, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_folder(manifests, path, depth, err);
    const char *warning = depth > 0 ? warning_about(basename(path)) : NULL;
    if (warning)
        manifests_warn(manifests, warning, path);
    if (warning || (depth > 0 && !is_named_as_manifest(path)))
        return 0;
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_set(err, "open %s: %s", path, strerror(errno));
    int result = read_stream(manifests, stream, path, depth > 0, err);
    fclose(stream);
    return result;
}

int manifests_read(struct manifests *manifests, const char *path, struct error *err)
{
    size_t n_before = manifests->n_read;
    bool is_input = string_equals(path, "-");
    if ((is_input ? read_stream(manifests, stdin, "standard input", false, err) : read_path(manifests, path, 0, err)) <
        0)
        return -1;
    return manifests->n_read > n_before
               ? 0
               : error_set(err, "%s: there are no objects in it", is_input ? "standard input" : path);
}
