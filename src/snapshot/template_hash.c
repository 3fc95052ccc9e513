/* Telling whether a pod template has changed. Any field counts, since a new variable or annotation rolls the pods too.
 */
#include "base/text.h"
#include "snapshot/intake.h"

/* What the API server fills in or leaves out. With NULL for `text`, the field is not the manifest's to set. */
static const struct {
    const char *key, *text;
} implied[] = {
    { "apiVersion", "v1" },
    { "creationTimestamp", NULL },
    { "defaultMode", "420" },
    { "divisor", "0" },
    { "dnsPolicy", "ClusterFirst" },
    { "expirationSeconds", "3600" },
    { "failureThreshold", "3" },
    { "hostIPC", "false" },
    { "hostNetwork", "false" },
    { "hostPID", "false" },
    { "hostPort", "0" },
    { "initialDelaySeconds", "0" },
    { "kubectl.kubernetes.io/restartedAt", NULL },
    { "path", "/" },
    { "periodSeconds", "10" },
    { "protocol", "TCP" },
    { "readOnly", "false" },
    { "schedulerName", "default-scheduler" },
    { "scheme", "HTTP" },
    { "stdin", "false" },
    { "stdinOnce", "false" },
    { "successThreshold", "1" },
    { "terminationGracePeriodSeconds", "30" },
    { "terminationMessagePath", "/dev/termination-log" },
    { "terminationMessagePolicy", "File" },
    { "timeoutSeconds", "1" },
    { "tty", "false" },
    { "volumeMode", "Filesystem" },
    { ROLLOUT_TEMPLATE_HASH, NULL },
    { TEMPLATE_HASH, NULL },
};

static const char *default_pull_policy(const struct value *image)
{
    const char *name = image ? image->text : "", *slash = strrchr(name, '/');
    bool is_pinned = strchr(slash ? slash : name, ':') && !string_ends_with(name, ":latest");
    return is_pinned ? "IfNotPresent" : "Always";
}

static bool is_implied(const struct value *value)
{
    const char *key = value->key;
    if (string_equals(key, "imagePullPolicy"))
        return string_equals(value->text, default_pull_policy(value_get(value->parent, "image")));
    if (string_equals(key, "restartPolicy")) /* In a container, it makes a sidecar. */
        return string_equals(value->text, "Always") && value_get(value->parent, "containers");
    if (string_equals(key, "serviceAccount"))
        return value_get(value->parent, "serviceAccountName") != NULL;
    for (size_t i = 0; key && i < ARRAY_LEN(implied); i++)
        if (string_equals(key, implied[i].key))
            return !implied[i].text || string_equals(value->text, implied[i].text);
    return false;
}

static uint64_t hash_scalar(const struct value *value)
{
    quantity_t quantity;
    bool is_amount = string_equals(value->parent->key, "requests") || string_equals(value->parent->key, "limits") ||
                     string_equals(value->key, "sizeLimit") || string_equals(value->key, "divisor");
    return is_amount && quantity_parse(value->text, &quantity) ? hash_bytes(&quantity, sizeof(quantity))
                                                               : hash_string(value->text);
}

/* A sum over the scalars, so that neither the order of keys nor an empty member matters. */
static uint64_t hash_below(const struct value *value, uint64_t path)
{
    if (value->type != VALUE_MAP && value->type != VALUE_LIST)
        return value->type == VALUE_NULL || !*value->text || is_implied(value) ? 0
                                                                               : hash_combine(path, hash_scalar(value));
    uint64_t sum = 0;
    for (size_t i = 0; i < value->count; i++) {
        const char *key = value->items[i]->key;
        key = string_equals(key, "serviceAccount") ? "serviceAccountName" : key;
        sum += hash_below(value->items[i], hash_combine(path, value->type == VALUE_MAP ? hash_string(key) : i + 1));
    }
    return sum;
}

uint64_t template_hash(const struct value *template)
{
    return template ? hash_below(template, 1) : 0;
}

bool template_is_whole(const struct value *template)
{
    return value_get(value_get(template, "spec"), "dnsPolicy") != NULL;
}
