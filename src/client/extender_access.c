#include "client/extender_access.h"

#include "client/endpoint.h"
#include "client/secrets.h"

static const struct value *place_of(struct pem_source source)
{
    return source.data ? source.data : source.file;
}

static int read_pem(struct pem_source source, const char **pem, struct arena *arena, struct error *err)
{
    struct error cause = { "is not valid base64" };
    if (!place_of(source))
        return 0;
    *pem = source.data ? base64_decode(source.data->text, arena) : secret_read(source.file->text, arena, &cause);
    return *pem ? 0 : value_error(place_of(source), err, "%s", cause.message);
}

static int load_user(struct user *user, const struct extender *extender, struct arena *arena, struct error *err)
{
    struct error cause;
    if (read_pem(extender->certificate, &user->certificate, arena, err) < 0 ||
        read_pem(extender->key, &user->key, arena, err) < 0)
        return -1;
    if (!user->certificate)
        return 0;
    if (secret_check_key_pair(user->certificate, user->key, &cause) < 0)
        return value_error(place_of(extender->key)->parent, err, "%s", cause.message);
    if (!extender->certificate.data && !extender->key.data) /* Files are read again as they are rotated. */
        *user =
            (struct user){ .certificate_file = extender->certificate.file->text, .key_file = extender->key.file->text };
    return 0;
}

int extender_access_load(struct access *access, const struct extender *extender, struct arena *arena, struct error *err)
{
    struct endpoint *endpoint = &access->endpoint;
    struct error cause;
    *endpoint = (struct endpoint){ .url = endpoint_parse_url(extender->url->text, arena, &cause),
                                   .tls_server_name = extender->server_name,
                                   .insecure = extender->insecure };
    if (!endpoint->url)
        return value_error(extender->url, err, "%s", cause.message);
    if (read_pem(extender->authority, &endpoint->authority, arena, err) < 0)
        return -1;
    if (endpoint->authority && secret_check_authority(endpoint->authority, &cause) < 0)
        return value_error(place_of(extender->authority), err, "%s", cause.message);
    return load_user(&access->user, extender, arena, err);
}
