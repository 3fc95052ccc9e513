#include "daemon/serving/reply.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <openssl/err.h>

#include "client/http.h"
#include "daemon/serving/connections.h"
#include "document/json_build.h"

/* evhttp closes the socket without TLS's own farewell, which strict clients take for truncation. */
static void on_sent(struct evhttp_request *request, UNUSED void *context)
{
    SSL_shutdown(connection_session(request));
    ERR_clear_error();
}

void reply_send(struct evhttp_request *request, int status, const char *content_type, const char *body)
{
    size_t length = strlen(body);
    cleanup_free char *digits = xasprintf("%zu", length);
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Content-Length", digits);
    evhttp_add_header(headers, "Cache-Control", "no-cache, private");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Connection", "close");
    /* Or evhttp would promise an HTTP/1.0 client to keep the connection. */
    evhttp_remove_header(evhttp_request_get_input_headers(request), "Connection");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(request), body, length);
    evhttp_request_set_on_complete_cb(request, on_sent, NULL);
    evhttp_send_reply(request, status, NULL, NULL);
}

void reply_failure(struct evhttp_request *request, int status, const char *reason, const char *message)
{
    json_object *failure = json_new_resource("v1", "Status");
    json_set_map(failure, "metadata");
    json_set_text(failure, "status", "Failure");
    json_set_text(failure, "message", message);
    json_set_text(failure, "reason", reason);
    json_set_integer(failure, "code", status);
    cleanup_free char *json = json_finish(failure);
    cleanup_free char *line = xasprintf("%s\n", json);
    reply_send(request, status, MEDIA_JSON, line);
}
