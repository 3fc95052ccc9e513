#include "client/proxy.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>

#include "base/text.h"

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128
};

/* As with kubectl, a SOCKS proxy resolves the server's name, and an HTTP proxy's port is 80 and not 1080. */
static const struct scheme {
    const char *prefix, *for_libcurl, *port;
} schemes[] = {
    { "http://", "http", "80" },
    { "https://", "https", "443" },
    { "socks5://", "socks5h", "1080" },
    { "socks5h://", "socks5h", "1080" },
};

static const char *rewrite(const struct scheme *scheme, const char *rest, struct arena *arena, struct error *err)
{
    const char *authority = arena_strndup(arena, rest, strcspn(rest, "/?#")), *last_at = strrchr(authority, '@');
    cleanup_text struct text url = { 0 };
    text_printf(&url, "%s://", scheme->for_libcurl);
    for (const char *c = authority; *c; c++) {
        if (*c == '@' && c != last_at) /* Go takes it as part of the password. */
            text_add(&url, "%40");
        else
            text_add_bytes(&url, c, 1);
    }
    const char *colon = strrchr(authority, ':');
    if (!colon || strpbrk(colon, "@]"))
        text_printf(&url, ":%s", scheme->port);

    CURLU *parts = curl_url();
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url.bytes, CURLU_NON_SUPPORT_SCHEME);
    curl_url_cleanup(parts);
    /* With a slash in the password, the user's name would be taken for the host, and be logged as that. */
    if (strchr(rest + strlen(authority), '@'))
        error_format(err, "is not a URL: percent-encode any / ? or # in its password");
    else if (code != CURLUE_OK)
        error_format(err, "is not a URL: %s", curl_url_strerror(code));
    else
        return arena_strdup(arena, url.bytes);
    return NULL;
}

const char *proxy_parse(const char *url, struct arena *arena, struct error *err)
{
    for (const struct scheme *scheme = schemes; scheme < schemes + ARRAY_LEN(schemes); scheme++)
        if (strncasecmp(url, scheme->prefix, strlen(scheme->prefix)) == 0)
            return rewrite(scheme, url + strlen(scheme->prefix), arena, err);
    error_format(err, "must start with http://, https:// or socks5://");
    return NULL;
}

/* An IPv4 address is mapped into IPv6. */
static bool parse_address(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 || inet_pton(AF_INET6, text, address) == 1;
}

static bool is_in_network(const char *host, const char *network, int64_t bits)
{
    struct in6_addr address, first;
    int most = strchr(network, ':') ? IPV6_BITS : IPV4_BITS;
    if (!parse_address(host, &address) || !parse_address(network, &first) || bits < 0 || bits > most ||
        IN6_IS_ADDR_V4MAPPED(&address) != IN6_IS_ADDR_V4MAPPED(&first))
        return false;
    for (int64_t bit = 0; bit < bits + IPV6_BITS - most; bit++)
        if ((address.s6_addr[bit / 8] ^ first.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

/* "example.com" stands for itself and the names below it; ".example.com" and "*.example.com" only for those below. */
static bool is_in_domain(const char *host, const char *domain)
{
    domain += string_starts_with(domain, "*.");
    size_t n_host = strlen(host), n_domain = strlen(domain);
    if (n_domain == 0 || n_domain > n_host)
        return false;
    const char *tail = host + n_host - n_domain;
    return strcasecmp(tail, domain) == 0 && (*domain == '.' || tail == host || tail[-1] == '.');
}

static char *without_brackets(char *host)
{
    if (*host != '[' || !string_ends_with(host, "]"))
        return host;
    host[strlen(host) - 1] = '\0';
    return host + 1;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* Cuts `entry` up. One that is malformed matches nothing. */
static bool entry_matches(char *entry, const char *host, const char *port)
{
    if (string_equals(entry, "*"))
        return true;
    if (strchr(entry, '/')) {
        const char *network = strsep(&entry, "/");
        int64_t bits;
        return string_to_int64(entry, &bits) && is_in_network(host, network, bits);
    }
    char *colon = strrchr(entry, ':');
    if (colon && (colon == strchr(entry, ':') || colon[-1] == ']')) {
        if (colon[1] && !string_equals(colon + 1, port))
            return false;
        *colon = '\0';
    }
    entry = without_brackets(entry);
    struct in6_addr address, listed;
    if (parse_address(host, &address))
        return parse_address(entry, &listed) && IN6_ARE_ADDR_EQUAL(&address, &listed);
    return is_in_domain(host, entry);
}

bool proxy_is_bypassed(const char *no_proxy, const char *host, const char *port)
{
    cleanup_free char *host_copy = xstrdup(host);
    host = without_brackets(host_copy);
    if (strcasecmp(host, "localhost") == 0 || is_in_network(host, "127.0.0.0", 8) ||
        is_in_network(host, "::1", IPV6_BITS))
        return true;
    cleanup_free char *entries = xstrdup(no_proxy);
    for (char *rest = entries; rest;)
        if (entry_matches(trim(strsep(&rest, ",")), host, port))
            return true;
    return false;
}

static const char *first_set(const char *upper, const char *lower)
{
    return string_is_empty(getenv(upper)) ? lower : upper;
}

const char *proxy_from_environment(bool secure, const char *host, const char *port, struct arena *arena,
                                   struct error *err)
{
    const char *variable = secure ? first_set("HTTPS_PROXY", "https_proxy") : first_set("HTTP_PROXY", "http_proxy");
    const char *url = string_or(getenv(variable), "");
    if (!*url || proxy_is_bypassed(string_or(getenv(first_set("NO_PROXY", "no_proxy")), ""), host, port))
        return "";
    url = proxy_parse(strstr(url, "://") ? url : arena_printf(arena, "http://%s", url), arena, err);
    if (!url)
        error_prefix(err, "$%s", variable);
    return url;
}
