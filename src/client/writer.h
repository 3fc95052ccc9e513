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
/* How long replies may be left to pile up, so that one wake-up serves several; 0 outside a burst. */
int64_t writer_slack(const struct writer *writer);
/* Actions, and events, that are waiting or in flight. */
size_t writer_pending_actions(const struct writer *writer);
size_t writer_pending_events(const struct writer *writer);
/* Events that will never be written: there were too many, or the server refused them or stayed out of reach. */
uint64_t writer_dropped_events(const struct writer *writer);

/* While is_open() is false, every write is held back. It is asked again just before a request's first byte leaves. */
void writer_set_gate(struct writer *writer, bool (*is_open)(void *context), void *context);
bool writer_gate_is_open(const struct writer *writer);
