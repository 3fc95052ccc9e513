/* mirror.h: a watcher for each kind that a scheduler reads, feeding that scheduler. */
#pragma once
#include "client/client.h"
#include "framework/scheduler.h"

struct mirror;

struct mirror *mirror_create(struct client *client, struct scheduler *scheduler);
void mirror_destroy(struct mirror *mirror);

/* Distrusts every view until a consistent list has replaced it. */
void mirror_relist(struct mirror *mirror);
/* Lets pods go on without a kind whose list drags on, unless it is essential. Returns when to call it again. */
int64_t mirror_excuse_slow_lists(struct mirror *mirror);
void mirror_write_metrics(const struct mirror *mirror, struct text *out);
uint64_t mirror_objects_read(const struct mirror *mirror);
/* The version of pods that it has reached. Borrowed until the loop runs. */
const char *mirror_pod_version(const struct mirror *mirror);
