/* reply.h: answers to requests. Each ends its request, whether or not the client is still there, and its connection. */
#pragma once

#define MEDIA_TEXT "text/plain; charset=utf-8"

struct evhttp_request;

void reply_send(struct evhttp_request *request, int status, const char *content_type, const char *body);
/* A Kubernetes Status object. */
void reply_failure(struct evhttp_request *request, int status, const char *reason, const char *message);
