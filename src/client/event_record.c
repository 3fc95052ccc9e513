#include "client/event_record.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/atom.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "client/http.h"
#include "document/json_build.h"

#define ELLIPSIS " ..."

/* The API's limits, in bytes. */
enum {
    MAX_NAME = 253,
    MAX_NOTE = 1024,
    MAX_INSTANCE = 128,
    NAME_SUFFIX = 17 /* A dot and the stamp in hexadecimal. */
};

static const char *intern_note(const char *note)
{
    if (strlen(note) <= MAX_NOTE)
        return atom_get(note);
    cleanup_free char *cut =
        xasprintf("%.*s" ELLIPSIS, (int)string_cut_length(note, MAX_NOTE - strlen(ELLIPSIS)), note);
    return atom_get(cut);
}

struct event_record *event_record_create(const struct pod_event *event, int64_t stamp)
{
    const struct object *pod = &event->pod->meta;
    size_t size = offsetof(struct event_record, strings) + strlen(pod->name) + strlen(pod->uid) + strlen(pod->version);
    struct event_record *record = xmalloc(MAX(size + 3, sizeof(*record)));
    *record = (struct event_record){
        .stamp = stamp,
        .related = object_ref(event->related),
        .reason = event->reason,
        .action = event->action,
        .reporter = atom_ref(event->reporter),
        .ns = atom_ref(pod->ns),
        .text = event->bound_to ? atom_ref(event->bound_to) : intern_note(string_or(event->note, "")),
        .warning = event->type == EVENT_WARNING,
        .bound = event->bound_to != NULL,
    };
    stpcpy(stpcpy(stpcpy(record->strings, pod->name) + 1, pod->uid) + 1, pod->version);
    return record;
}

void event_record_destroy(struct event_record *record)
{
    object_unref(record->related);
    atom_unref(record->reporter);
    atom_unref(record->ns);
    atom_unref(record->text);
    free(record->series);
    free(record);
}

static struct object regarded_pod(const struct event_record *record)
{
    const char *uid = strchr(record->strings, '\0') + 1;
    return (struct object){ .ns = record->ns, .name = record->strings, .uid = uid, .version = strchr(uid, '\0') + 1 };
}

uint64_t event_record_hash(const struct event_record *record)
{
    struct object pod = regarded_pod(record);
    return hash_combine(hash_combine(hash_string(pod.uid), hash_string(pod.version)), (uintptr_t)record->text);
}

bool event_record_repeats(const struct event_record *a, const struct event_record *b)
{
    struct object pod_a = regarded_pod(a), pod_b = regarded_pod(b);
    return a->text == b->text && a->reporter == b->reporter && a->related == b->related && a->warning == b->warning &&
           string_equals(a->reason, b->reason) && string_equals(a->action, b->action) &&
           string_equals(pod_a.uid, pod_b.uid) && string_equals(pod_a.version, pod_b.version);
}

static char *event_name(const struct event_record *record)
{
    int length = (int)string_cut_length(record->strings, MAX_NAME - NAME_SUFFIX);
    while (length > 1 && !isalnum((unsigned char)record->strings[length - 1]))
        length--;
    return xasprintf("%.*s.%" PRIx64, length, record->strings, (uint64_t)record->stamp);
}

static void set_reference(json_object *event, const char *key, const struct object *pod)
{
    json_object *reference = json_set(event, key, json_new_resource("v1", "Pod"));
    json_set_text(reference, "namespace", pod->ns);
    json_set_text(reference, "name", pod->name);
    json_set_text(reference, "uid", pod->uid);
    json_set_text(reference, "resourceVersion", pod->version);
}

static json_object *describe(const struct event_record *record, const char *name, const char *host)
{
    struct object pod = regarded_pod(record);
    cleanup_free char *instance = xasprintf("%s-%s", record->reporter, host);
    instance[string_cut_length(instance, MAX_INSTANCE)] = '\0';
    cleanup_free char *assigned =
        record->bound ? xasprintf("Successfully assigned %s/%s to %s", pod.ns, pod.name, record->text) : NULL;

    json_object *event = json_new_resource("events.k8s.io/v1", "Event");
    json_object *metadata = json_set_map(event, "metadata");
    json_set_text(metadata, "namespace", pod.ns);
    json_set_text(metadata, "name", name);
    json_set_text(event, "eventTime", timestamp_format_micro(record->stamp / 1000).text);
    json_set_text(event, "type", record->warning ? "Warning" : "Normal");
    json_set_text(event, "reason", record->reason);
    json_set_text(event, "action", record->action);
    json_set_text(event, "note", assigned ? assigned : record->text);
    json_set_text(event, "reportingController", record->reporter);
    json_set_text(event, "reportingInstance", instance);
    set_reference(event, "regarding", &pod);
    if (record->related)
        set_reference(event, "related", &record->related->meta);
    return event;
}

struct write write_for_event(const struct event_record *record, const char *host)
{
    const struct series *series = record->series;
    bool update = series && series->exists;
    cleanup_free char *name = event_name(record);
    json_object *body = update ? json_object_new_object() : describe(record, name, host);
    if (series && series->count > 1) {
        json_object *json = json_set_map(body, "series");
        json_set(json, "count", json_object_new_int(series->count));
        json_set_text(json, "lastObservedTime", timestamp_format_micro(series->last_seen_wall).text);
    }
    struct text path = { 0 };
    text_add(&path, "/apis/events.k8s.io/v1/namespaces/");
    text_add_url_part(&path, record->ns);
    text_add(&path, update ? "/events/" : "/events");
    text_add_url_part(&path, update ? name : "");
    /* Nobody reads the answer, and protobuf costs the server less. */
    return (
        struct write){ update ? "PATCH" : "POST", MEDIA_PROTOBUF_OR_JSON, update ? MEDIA_STRATEGIC_PATCH : MEDIA_JSON,
                       text_take(&path),          json_finish(body),      0 };
}
