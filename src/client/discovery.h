/* discovery.h: reading the API server's list of the resources in one version of a group. */
#pragma once
#include "api/object.h"
#include "client/http.h"

enum discovery {
    DISCOVERY_UNKNOWN,
    DISCOVERY_SERVED,
    DISCOVERY_ABSENT
};

/* `response` answers a GET of /apis/GROUP/VERSION. */
enum discovery discovery_read(const struct http_response *response, enum kind kind);
