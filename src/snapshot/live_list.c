#include "snapshot/live_list.h"

#include "client/client_parts.h"
#include "client/decoder.h"
#include "client/timer.h"

#define PAGE_TIMEOUT (75 * SECOND) /* The server gives up after 60 s. */

struct page {
    struct list_visitor visitor;
    struct framer framer;
    struct text next; /* The continue token; empty on the last page. */
    bool has_failed;
    int status; /* 0 until the reply has ended. */
    struct error *err;
};

static void on_frame(void *context, enum frame_type type, struct span frame)
{
    struct page *page = context;
    if (page->has_failed)
        return;
    cleanup_arena struct arena arena = { 0 };
    const struct value *value = document_read_json(&arena, "reply", frame.bytes, frame.length, page->err),
                       *next = value_get(value, "continue");
    if (!value)
        page->has_failed = true;
    else if (type == FRAME_ITEM)
        page->visitor.visit(page->visitor.context, value);
    else if (next)
        text_add(&page->next, next->text);
}

static void on_open(void *context, UNUSED const char *content_type)
{
    struct page *page = context;
    framer_free(&page->framer);
    page->framer =
        (struct framer){ .stream = STREAM_LIST, .encoding = ENCODING_JSON, .on_frame = on_frame, .context = page };
}

static void on_data(void *context, const char *bytes, size_t length)
{
    struct page *page = context;
    if (!page->has_failed && framer_feed(&page->framer, (struct span){ bytes, length }, page->err) < 0)
        page->has_failed = true;
}

static void on_done(void *context, const struct http_response *response)
{
    struct page *page = context;
    page->status = response->status;
    if (response->failure)
        page->status = error_set(page->err, "%s", response->failure);
    else if (response->status != 200)
        decode_refusal(response->status, response->content_type, (struct span){ response->body, response->length },
                       page->err);
    else if (page->has_failed || framer_finish(&page->framer, page->err) < 0)
        page->status = -1;
}

int live_list(struct client *client, const char *path, struct list_visitor visitor, struct error *err)
{
    cleanup_text struct text token = { 0 };
    do {
        cleanup_text struct text url = { 0 };
        text_printf(&url, "%s%climit=500%s", path, strchr(path, '?') ? '&' : '?', token.length > 0 ? "&continue=" : "");
        text_add_url_part(&url, text_string(&token));
        struct page page = { .visitor = visitor, .err = err };
        http_start(client->http, &(struct http_request){ .method = "GET",
                                                         .path = url.bytes,
                                                         .accept = MEDIA_JSON,
                                                         .timeout = PAGE_TIMEOUT,
                                                         .on_open = on_open,
                                                         .on_data = on_data,
                                                         .on_done = on_done,
                                                         .context = &page });
        while (page.status == 0)
            event_base_loop(client->loop, EVLOOP_ONCE);
        framer_free(&page.framer);
        cleanup_text struct text asked = token;
        token = page.next;
        if (page.status != 200)
            return asked.length > 0 ? -1 : page.status;
        if (token.length > 0 && string_equals(token.bytes, asked.bytes))
            return error_set(err, "the list's pages repeat");
    } while (token.length > 0);
    return 200;
}
