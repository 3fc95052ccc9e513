/* extender.h: one element of a configuration's `extenders`. It lives in the configuration's arena. */
#pragma once
#include "document/document.h"

enum extender_verb {
    VERB_FILTER,
    VERB_PRIORITIZE,
    VERB_PREEMPT,
    VERB_BIND,
    VERB_COUNT
};

/* Strings as the file has them, so that the driver that reads them can say where a bad one is. NULL if empty. */
struct pem_source {
    const struct value *file;
    const struct value *data; /* In base64. It wins over the file. */
};

struct extender {
    size_t index; /* In its list. */
    const struct value *url;
    const char *verbs[VERB_COUNT]; /* Paths below the URL; NULL for those that it does not serve. */
    int64_t weight, timeout;
    bool caches_nodes, ignorable;
    const char **resources; /* Atoms. With none, it manages every pod. */
    size_t n_resources;

    bool insecure;
    const char *server_name;
    struct pem_source authority, certificate, key;
};

/* In the order in which they are called. */
struct extender_list {
    struct extender *items;
    size_t count;
};
