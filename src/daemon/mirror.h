/* mirror.h: a watcher for each kind that a scheduler reads, feeding that scheduler. */
#pragma once
#include "client/client.h"
#include "framework/scheduler.h"

struct mirror;

struct mirror *mirror_create(struct client *client, struct scheduler *scheduler);
void mirror_destroy(struct mirror *mirror);
