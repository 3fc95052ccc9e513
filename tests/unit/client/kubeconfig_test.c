#include <openssl/pem.h>

#include "client/access.h"
#include "client/secrets.h"
#include "client/trust.h"
#include "support.h"

#define SERVER "server: 'https://one.test:6443'"
#define EXEC "exec: {apiVersion: client.authentication.k8s.io/v1, command: login"
#define OIDC(claims) "auth-provider: {name: oidc, config: {id-token: hush." claims ".hush}}"

static struct arena arena;
static struct error err;
static struct access loaded;

static int load(struct client_options options)
{
    loaded = (struct access){ 0 };
    return access_load(&loaded, &options, &arena, &err);
}

static void must_load(struct client_options options)
{
    if (load(options) < 0)
        fail_msg("%s", err.message);
}

/* The cluster is on line 4 and the user on line 6. */
static struct client_options kubeconfig(const char *path, const char *cluster, const char *user)
{
    put_file(path, arena_printf(&arena,
                                "current-context: main\n"
                                "contexts: [{name: main, context: {cluster: c, user: u, namespace: team}}]\n"
                                "clusters:\n- {name: c, cluster: {%s}}\n"
                                "users:\n- {name: u, user: {%s}}\n",
                                cluster, user));
    return (struct client_options){ .kubeconfig = path };
}

static const char *new_authority(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 60);
    X509_set_pubkey(certificate, key);
    X509_sign(certificate, key, EVP_sha256());
    BIO *memory = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(memory, certificate);
    char *bytes = NULL;
    long length = BIO_get_mem_data(memory, &bytes);
    const char *pem = arena_strndup(&arena, bytes, (size_t)length - 1);
    BIO_free(memory);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return pem;
}

static const struct row {
    const char *name, *cluster, *user, *place, *cause;
} invalid[] = {
    { "no server", "proxy-url: 'http://p.test'", "", "config:4", "has no server" },
    { "another scheme", "server: 'ftp://one.test'", "", "config:4", "must start with https://" },
    { "a password in the server", "server: 'https://a:hush@one.test'", "", "config:4", "must not hold a user name" },
    { "a bad proxy", SERVER ", proxy-url: 'ftp://a:hush@p.test'", "", "config:4", "proxy-url: must start with" },
    { "a missing CA", SERVER ", certificate-authority: gone.crt", "", "config:4", "gone.crt: No such file" },
    { "a CA twice", SERVER ", certificate-authority: a, certificate-authority-data: YQ==", "", "config:4", "together" },
    { "a CA that is not base64", SERVER ", certificate-authority-data: '***'", "", "config:4", "not valid base64" },
    { "a CA that is not PEM", SERVER ", certificate-authority-data: YQ==", "", "config:4", "no PEM certificate" },
    { "a CA without verification", SERVER ", certificate-authority: a, insecure-skip-tls-verify: true", "", "config:4",
      "insecure-skip-tls-verify: cannot be set together" },
    { "a token and a password", SERVER, "token: hush, username: a, password: hush", "config:6", "both a token and" },
    { "a token of two lines", SERVER, "token: \"hush\\nX-Other: 1\"", "config:6", "control character" },
    { "a token that is a list", SERVER, "token: [hush]", "config:6", "token: must be a string" },
    { "a certificate alone", SERVER, "client-certificate: a.crt", "config:6", "needs both" },
    { "a key pair that is not PEM", SERVER, "client-certificate-data: hush, client-key-data: hush", "config:6", "PEM" },
    { "groups without a user", SERVER, "as-groups: [a]", "config:6", "need a user" },
    { "an impersonated name of two lines", SERVER, "as: \"a\\r\\nb\"", "config:6", "control character" },
    { "an auth provider", SERVER, "auth-provider: {name: gcp}", "config:6", "exec plugin" },
    { "no ID token", SERVER, "auth-provider: {name: oidc, config: {refresh-token: hush}}", "config:6", "no id-token" },
    { "an expired ID token", SERVER, OIDC("eyJleHAiOjEsIngiOiI_Pz8-Pj4ifQ"), "config:6", "has expired: run a kubectl" },
    { "a plugin without a command", SERVER, "exec: {args: [hush]}", "config:6", "has no command" },
    { "a plugin without a version", SERVER, "exec: {command: login}", "config:6", "has no apiVersion" },
    { "a plugin that needs a terminal", SERVER, EXEC ", interactiveMode: Always}", "config:6", "no terminal" },
};

static void check_invalid(void **state)
{
    const struct row *row = *state;
    assert_int_equal(load(kubeconfig("config", row->cluster, row->user)), -1);
    assert_contains(err.message, row->place);
    assert_contains(err.message, row->cause);
    assert_null(strstr(err.message, "hush"));
}

static void paths_are_relative_to_their_file(UNUSED void **state)
{
    const char *authority = new_authority();
    put_file("sub/ca.crt", authority);
    must_load(kubeconfig("sub/config", "server: 'https://one.test/prefix/', certificate-authority: ca.crt",
                         "tokenFile: token, client-certificate: /a.crt, client-key: a.key"));
    assert_string_equal(loaded.endpoint.url, "https://one.test/prefix");
    assert_string_equal(loaded.endpoint.authority, authority);
    assert_string_equal(loaded.user.token_file, "sub/token");
    assert_string_equal(loaded.user.certificate_file, "/a.crt");
    assert_string_equal(loaded.user.key_file, "sub/a.key");
    assert_string_equal(loaded.ns, "team");
}

static void credentials_are_not_used_over_http(UNUSED void **state)
{
    must_load(kubeconfig("config", "server: 'http://one.test'", "token: hush, as: alice, " EXEC "}"));
    assert_null(loaded.user.token);
    assert_null(loaded.user.exec);
    assert_string_equal(loaded.user.impersonation, "Impersonate-User: alice\n");
}

static void impersonation_becomes_headers(UNUSED void **state)
{
    must_load(kubeconfig("config", SERVER, "as: a, as-uid: '1', as-groups: [g, h], as-user-extra: {x.test/y: [z]}"));
    assert_string_equal(loaded.user.impersonation, "Impersonate-User: a\nImpersonate-Uid: 1\nImpersonate-Group: g\n"
                                                   "Impersonate-Group: h\nImpersonate-Extra-x.test%2Fy: z\n");
}

static void a_plugin_is_told_about_the_cluster(UNUSED void **state)
{
    must_load(kubeconfig("sub/config",
                         SERVER ", extensions: [{name: client.authentication.k8s.io/exec, extension: {a: [1, true]}}]",
                         "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login, args: [-n, 2],"
                         " env: [{name: A, value: b}], provideClusterInfo: true}"));
    const struct exec_config *exec = loaded.user.exec;
    assert_string_equal(exec->argv[0], "sub/bin/login");
    assert_string_equal(exec->argv[2], "2");
    assert_null(exec->argv[3]);
    assert_string_equal(exec->environment[0], "A=b");
    assert_contains(exec->environment[1],
                    "\"cluster\":{\"server\":\"https://one.test:6443\",\"config\":{\"a\":[1,true]}}");
}

static void a_static_token_disables_the_plugin(UNUSED void **state)
{
    must_load(kubeconfig("config", SERVER, "token: \"abc\\n\", " EXEC "}"));
    assert_string_equal(loaded.user.token, "abc");
    assert_null(loaded.user.exec);
}

static void the_first_file_to_name_an_entry_supplies_all_of_it(UNUSED void **state)
{
    put_file("first", "clusters: [{name: c, cluster: {server: 'https://first.test'}}]\ncurrent-context: ''\n"
                      "contexts: [{name: other, context: {cluster: c}}]");
    kubeconfig("second", SERVER ", tls-server-name: second.test", "token: abc");
    setenv("KUBECONFIG", ":missing:first:first:second", 1);
    must_load((struct client_options){ 0 });
    assert_string_equal(loaded.endpoint.url, "https://first.test");
    assert_null(loaded.endpoint.tls_server_name);
    assert_string_equal(loaded.user.token, "abc");

    must_load((struct client_options){ .context = "other", .server = "https://override.test" });
    assert_string_equal(loaded.endpoint.url, "https://override.test");
    assert_null(loaded.user.token);

    assert_int_equal(load((struct client_options){ .context = "mian" }), -1);
    assert_contains(err.message, "there is no context \"mian\" (contexts: other, other, main)");
    unsetenv("KUBECONFIG");
}

static void a_dangling_name_is_blamed_on_its_line(UNUSED void **state)
{
    put_file("config", "current-context: a\ncontexts:\n- name: a\n  context:\n    cluster: gone\n");
    assert_int_equal(load((struct client_options){ .kubeconfig = "config" }), -1);
    assert_contains(err.message, "config:5: contexts[0].context.cluster: there is no cluster \"gone\"");
}

static void sources_are_tried_in_order(UNUSED void **state)
{
    const struct client_options nothing = { 0 };
    assert_int_equal(load(nothing), -1);
    assert_contains(err.message, "no cluster to connect to");

    kubeconfig(".kube/config", "server: 'https://home.test'", "");
    must_load(nothing);
    assert_string_equal(loaded.endpoint.url, "https://home.test");

    put_file("account/token", "abc");
    put_file("account/ca.crt", new_authority());
    put_file("account/namespace", "system\n");
    setenv("KUBERNETES_SERVICE_HOST", "2001:db8::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "8443", 1);
    must_load(nothing);
    assert_true(loaded.in_cluster);
    assert_string_equal(loaded.endpoint.url, "https://[2001:db8::1]:8443");
    assert_string_equal(loaded.ns, "system");

    const struct client_options command = { .is_command = true };
    must_load(command);
    assert_string_equal(loaded.endpoint.url, "https://home.test");
    put_file(".kube/config", "current-context: gone");
    assert_int_equal(load(command), -1);
    put_file(".kube/config", "kind: Config");
    must_load(command);
    assert_true(loaded.in_cluster);
    setenv("KUBECONFIG", "missing", 1);
    must_load(command);
    assert_string_equal(loaded.endpoint.authority_file, "account/ca.crt");
    assert_int_equal(load(nothing), -1);

    setenv("KUBECONFIG", kubeconfig("listed", "server: 'https://listed.test'", "").kubeconfig, 1);
    must_load(nothing);
    assert_string_equal(loaded.endpoint.url, "https://listed.test");

    assert_int_equal(load((struct client_options){ .kubeconfig = "missing" }), -1);
    assert_contains(err.message, "missing");
    unsetenv("KUBECONFIG");
}

static void an_id_token_is_a_bearer_token(UNUSED void **state)
{
    must_load(kubeconfig("config", SERVER, OIDC("eyJleHAiOjk5OTk5OTk5OTl9")));
    assert_string_equal(loaded.user.token, "hush.eyJleHAiOjk5OTk5OTk5OTl9.hush");
    assert_int_equal(loaded.user.id_token_expiry, 9999999999 * SECOND);
    must_load(kubeconfig("config", SERVER, OIDC("")));
    assert_int_equal(loaded.user.id_token_expiry, 0);
}

static void only_a_command_waits_for_a_login_without_a_terminal(UNUSED void **state)
{
    struct client_options options = kubeconfig("config", SERVER, EXEC "}");
    must_load(options);
    assert_false(loaded.user.exec->attended);
    options.is_command = true;
    must_load(options);
    assert_true(loaded.user.exec->attended);
    assert_false(loaded.user.exec->interactive);
}

static void the_last_of_repeated_keys_counts(UNUSED void **state)
{
    must_load(kubeconfig("config", SERVER, "token: first, token: last"));
    assert_string_equal(loaded.user.token, "last");
}

static void an_authority_is_read_again_unless_it_is_broken(UNUSED void **state)
{
    const char *first = new_authority(), *second = new_authority();
    put_file("ca.crt", first);
    must_load(kubeconfig("config", SERVER ", certificate-authority: ca.crt", ""));
    struct trust trust = trust_create(&loaded.endpoint, &arena);
    trust_refresh(&trust, 0);
    assert_ptr_equal(trust.authority, loaded.endpoint.authority);
    put_file("ca.crt", "-----BEGIN");
    trust_refresh(&trust, MINUTE);
    put_file("ca.crt", second);
    trust_refresh(&trust, MINUTE + SECOND);
    assert_string_equal(trust.authority, first);
    trust_refresh(&trust, 2 * MINUTE);
    assert_string_equal(trust.authority, second);
}

static void base64_round_trips_with_any_padding(UNUSED void **state)
{
    for (const char *plain = "abcdef"; *plain; plain++)
        assert_string_equal(base64_decode(base64_encode(plain, &arena), &arena), plain);
    assert_string_equal(base64_decode("YW\r\n Jj\n", &arena), "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_relative_to_their_file),
        cmocka_unit_test(credentials_are_not_used_over_http),
        cmocka_unit_test(impersonation_becomes_headers),
        cmocka_unit_test(a_plugin_is_told_about_the_cluster),
        cmocka_unit_test(a_static_token_disables_the_plugin),
        cmocka_unit_test(the_first_file_to_name_an_entry_supplies_all_of_it),
        cmocka_unit_test(a_dangling_name_is_blamed_on_its_line),
        cmocka_unit_test(sources_are_tried_in_order),
        cmocka_unit_test(base64_round_trips_with_any_padding),
        cmocka_unit_test(an_id_token_is_a_bearer_token),
        cmocka_unit_test(only_a_command_waits_for_a_login_without_a_terminal),
        cmocka_unit_test(the_last_of_repeated_keys_counts),
        cmocka_unit_test(an_authority_is_read_again_unless_it_is_broken),
    };
    if (enter_scratch_folder(NULL) < 0)
        return 1;
    int failures = run_rows(invalid, check_invalid) + cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return leave_scratch_folder(NULL) < 0 || failures > 0;
}
