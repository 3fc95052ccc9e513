/* writer.h: carries out the core's actions and events, most urgent first, with a bounded number in flight. */
#pragma once
#include "api/action.h"
#include "client/client.h"

struct writer;

struct writer *writer_create(struct client *client);
/* Finishes whatever is left with status 0. */
void writer_destroy(struct writer *writer);

/* Takes over the action. */
void writer_send(struct writer *writer, struct action *action);
void writer_record(struct writer *writer, const struct pod_event *event);

/* A Binding handed over now would be sent soon. This can turn true only when an action finishes. */
bool writer_has_room(const struct writer *writer);
/* Actions, and events, that are waiting or in flight. */
size_t writer_pending_actions(const struct writer *writer);
size_t writer_pending_events(const struct writer *writer);
