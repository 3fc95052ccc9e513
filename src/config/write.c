/* write.c: the effective configuration, as YAML. */
#include <inttypes.h>

#include "api/to_json.h"
#include "base/clock.h"
#include "config/plan.h"

static void write_string(struct text *out, const char *prefix, const char *string)
{
    text_add(out, prefix);
    text_add_quoted(out, string);
    text_add(out, "\n");
}

/* JSON on one line is YAML too. */
static void write_flow(struct text *out, const struct value *value)
{
    json_object *json = value_to_json(value);
    text_add_printable(out,
                       json_object_to_json_string_ext(json, JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(json);
}

/* Naming what is disabled lets later versions add default plugins. Only "*" can put another plugin before a default. */
static void write_disabled(struct text *out, const struct plugin_list *list, enum extension_point point)
{
    struct plugin_list defaults;
    plugin_list_defaults(&defaults);
    cleanup_text struct text entries = { 0 };
    bool reordered = false;
    for (size_t i = 1; i < list->count; i++)
        reordered |= plugin_list_find(&defaults, list->items[i].plugin) &&
                     !plugin_list_find(&defaults, list->items[i - 1].plugin);
    if (reordered)
        text_add(&entries, "      - name: \"*\"\n");
    for (size_t i = 0; !reordered && i < defaults.count; i++)
        if (plugin_serves(defaults.items[i].plugin, point) && !plugin_list_find(list, defaults.items[i].plugin))
            text_printf(&entries, "      - name: %s\n", defaults.items[i].plugin->name);
    if (entries.length > 0)
        text_printf(out, "      disabled:\n%s", entries.bytes);
}

static void write_point(struct text *out, const struct plugin_list *list, enum extension_point point)
{
    text_printf(out, "    %s:\n      enabled:%s\n", extension_point_name(point), list->count > 0 ? "" : " []");
    for (size_t i = 0; i < list->count; i++) {
        text_printf(out, "      - name: %s\n", list->items[i].plugin->name);
        if (point == POINT_SCORE)
            text_printf(out, "        weight: %" PRId32 "\n", list->items[i].weight);
    }
    write_disabled(out, list, point);
}

/* Every background plugin is on by default. */
static void write_background(struct text *out, const struct plugin_list *list)
{
    struct plugin_list defaults;
    plugin_list_defaults(&defaults);
    const char *head = "    multiPoint:\n      disabled:\n";
    for (const struct plugin_choice *each = defaults.items; each < defaults.items + defaults.count; each++) {
        if (each->plugin->is_background && !plugin_list_find(list, each->plugin)) {
            text_printf(out, "%s      - name: %s\n", head, each->plugin->name);
            head = "";
        }
    }
}

static void write_profile(struct text *out, const struct profile_plan *plan)
{
    write_string(out, "- schedulerName: ", plan->name);
    text_add(out, "  plugins:\n");
    write_background(out, &plan->background);
    for (enum extension_point point = 0; point < POINT_COUNT; point++)
        write_point(out, &plan->points[point], point);
    text_add(out, plan->n_args > 0 ? "  pluginConfig:\n" : "");
    for (size_t i = 0; i < plan->n_args; i++) {
        text_printf(out, "  - name: %s\n    args: ", plan->args[i].plugin->name);
        write_flow(out, plan->args[i].args);
        text_add(out, "\n");
    }
}

static void write_election(struct text *out, const struct election_config *election)
{
    text_add(out, "leaderElection:\n");
    if (election->mode != ELECTION_IN_CLUSTER)
        text_printf(out, "  leaderElect: %s\n", election->mode == ELECTION_ON ? "true" : "false");
    text_printf(out, "  leaseDuration: %s\n  renewDeadline: %s\n  retryPeriod: %s\n  resourceLock: leases\n",
                duration_format(election->lease_duration).text, duration_format(election->renew_deadline).text,
                duration_format(election->retry_period).text);
    write_string(out, "  resourceNamespace: ", election->lease_namespace);
    write_string(out, "  resourceName: ", election->lease_name);
}

static void write_extenders(struct text *out, const struct value *list)
{
    for (size_t i = 0; list && i < list->count; i++) {
        text_add(out, i == 0 ? "extenders:\n- " : "- ");
        write_flow(out, list->items[i]);
        text_add(out, "\n");
    }
}

void config_write(const struct config *config, struct text *out)
{
    text_add(out, "apiVersion: " CONFIG_API_VERSION "\nkind: " CONFIG_KIND "\nclientConnection:\n");
    write_string(out, "  kubeconfig: ", string_or(config->connection.kubeconfig, ""));
    text_printf(out, "  qps: %.9g\n  burst: %d\n", config->connection.qps, config->connection.burst);
    write_election(out, &config->election);
    text_printf(out, "podInitialBackoffSeconds: %" PRId64 "\npodMaxBackoffSeconds: %" PRId64 "\nprofiles:\n",
                config->scheduler.initial_backoff / SECOND, config->scheduler.max_backoff / SECOND);
    for (size_t i = 0; i < config->scheduler.n_profiles; i++)
        write_profile(out, &config->plans[i]);
    write_extenders(out, config->extenders_as_written);
}
