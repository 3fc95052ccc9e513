/* multi.h: a libcurl multi handle, and so a pool of connections, driven by a libevent loop. */
#pragma once
#include <curl/curl.h>

struct event_base;
struct multi;

/* on_finished() is called outside libcurl, with a handle that has already been removed. */
struct multi *multi_create(struct event_base *loop, void (*on_finished)(CURL *easy, CURLcode result));
/* Every handle must have been removed. */
void multi_destroy(struct multi *multi);

/* None of these may be called from one of libcurl's callbacks. */
CURLMcode multi_add(struct multi *multi, CURL *easy);
void multi_remove(struct multi *multi, CURL *easy);
/* Gets added handles going without waiting for another turn of the loop. */
void multi_run(struct multi *multi);
