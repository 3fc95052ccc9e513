/* multi.h: a libcurl multi handle, and so a pool of connections, driven by a libevent loop.
 *
 * It opens only a few connections at a time. On a node that is short of CPU, many handshakes in one turn of the loop
 * would keep it from renewing the Lease. A transfer that finds a free connection never waits. */
#pragma once
#include <curl/curl.h>
#include <stdbool.h>
#include <stdint.h>

struct event_base;
struct multi;

/* on_finished() is called outside libcurl, with a handle that has already been removed. */
struct multi *multi_create(struct event_base *loop, void (*on_finished)(CURL *easy, CURLcode result));
/* Every handle must have been removed. */
void multi_destroy(struct multi *multi);

/* Call it from CURLOPT_PREREQFUNCTION. */
void multi_note_connected(struct multi *multi, CURL *easy);
/* From now on the transfer's TLS records are read several at a time. Call it from CURLOPT_WRITEFUNCTION. */
void multi_read_ahead(struct multi *multi, CURL *easy);

/* None of these may be called from one of libcurl's callbacks. `timeout` includes any wait for a connection. */
CURLMcode multi_add(struct multi *multi, CURL *easy, int64_t timeout, bool is_write);
void multi_remove(struct multi *multi, CURL *easy);
/* Gets added handles going without waiting for another turn of the loop. */
void multi_run(struct multi *multi);
/* Blocks until one of the transfers has input, for `timeout` at most. It reads nothing. */
void multi_await_input(const struct multi *multi, int64_t timeout);
