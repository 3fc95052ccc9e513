#include "client/proxy.h"

#include "support.h"

static const struct exemption {
    const char *name, *no_proxy, *host;
    bool bypassed;
} exemptions[] = {
    { "an empty list", "", "api.a.test", false },
    { "localhost", "", "localhost", true },
    { "IPv4 loopback", "", "127.8.0.1", true },
    { "IPv6 loopback", "", "[0:0::1]", true },
    { "a star among others", "b.test, *", "10.0.0.1", true },
    { "the name, in any case", " API.a.test ,", "api.A.test", true },
    { "a parent", "a.test", "api.a.test", true },
    { "part of a label", "pi.a.test", "api.a.test", false },
    { "a dot covers names below", ".a.test", "api.a.test", true },
    { "a dot leaves out the name itself", ".a.test", "a.test", false },
    { "a star and a dot cover names below", "*.a.test", "api.a.test", true },
    { "a star and a dot leave out the name itself", "*.a.test", "a.test", false },
    { "the port", "a.test:6443", "a.test", true },
    { "another port", "a.test:443", "a.test", false },
    { "an address", "10.0.0.1:6443", "10.0.0.1", true },
    { "the end of an address", ".0.1,0.0.1", "10.0.0.1", false },
    { "inside a network", "10.96.0.0/12", "10.111.0.1", true },
    { "outside a network", "10.96.0.0/12", "10.112.0.1", false },
    { "a name is in no network", "0.0.0.0/0", "a.test", false },
    { "the other family's network", "::/0", "10.0.0.1", false },
    { "an IPv6 address", "2001:DB8:0::1", "[2001:db8::1]", true },
    { "an IPv6 address and the port", "[2001:db8::1]:6443", "[2001:db8::1]", true },
    { "an IPv6 address and another port", "[2001:db8::1]:443", "[2001:db8::1]", false },
    { "an IPv6 network", "2001:db8::/33", "[2001:db8:7fff::1]", true },
    { "malformed entries", ":,:6443,/,[,[],::,10.0.0.1/33,10.0.0.1/-1,10.0.0.1/", "10.0.0.1", false },
};

static void check_exemption(void **state)
{
    const struct exemption *row = *state;
    assert_int_equal(proxy_is_bypassed(row->no_proxy, row->host, "6443"), row->bypassed);
}

static const struct choice {
    const char *name, *upper, *lower;
    const char *proxy; /* NULL for an error. */
} choices[] = {
    { "none", "", "", "" },
    { "upper case wins", "http://p.test:1", "http://q.test:1", "http://p.test:1" },
    { "lower case", "", "https://q.test/", "https://q.test:443" },
    { "no scheme or port", "p.test", "", "http://p.test:80" },
    { "SOCKS resolves names", "SOCKS5://[::1]", "", "socks5h://[::1]:1080" },
    { "an at sign in a password", "http://a:b@c@p.test", "", "http://a:b%40c@p.test:80" },
    { "a slash in a password", "http://hush:1/hush@p.test", "", NULL },
    { "another scheme", "ftp://a:hush@p.test", "", NULL },
    { "a bad port", "http://a:hush@p.test:x", "", NULL },
};

static void check_choice(void **state)
{
    const struct choice *row = *state;
    cleanup_arena struct arena arena = { 0 };
    struct error err;
    setenv("HTTPS_PROXY", row->upper, 1);
    setenv("https_proxy", row->lower, 1);
    const char *proxy = proxy_from_environment(true, "a.test", "443", &arena, &err);
    if (row->proxy) {
        assert_string_equal(string_or(proxy, ""), row->proxy);
        assert_non_null(proxy);
    } else {
        assert_null(proxy);
        assert_contains(err.message, "$HTTPS_PROXY: ");
        assert_null(strstr(err.message, "hush"));
    }
    assert_string_equal(proxy_from_environment(false, "a.test", "80", &arena, &err), "http://plain.test:80");
}

int main(void)
{
    unsetenv("NO_PROXY");
    unsetenv("no_proxy");
    setenv("HTTP_PROXY", "plain.test", 1);
    setenv("ALL_PROXY", "ignored.test", 1);
    return run_rows(exemptions, check_exemption) + run_rows(choices, check_choice);
}
