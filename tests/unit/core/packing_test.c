/* ResourcePacking: its choices, its args, and its fast form. */
#include "base/vector.h"
#include "core/world.h"

#define ALONE "plugins: {score: {disabled: [{name: '*'}], enabled: [{name: ResourcePacking}]}}"
#define ARGS(resources) "pluginConfig: [{name: ResourcePacking, args: {resources: [" resources "]}}]"
#define GPU "{name: nvidia.com/gpu, type: MostAllocated"
#define GPUS "cpu: 8, nvidia.com/gpu: 8"

static const struct choice {
    const char *name, *profile;
    struct {
        const char *size, *taken;
    } better, worse;
    const char *requests;
} choices[] = {
    { "GPUs are packed", ALONE, { GPUS, "nvidia.com/gpu: 2" }, { GPUS, "nvidia.com/gpu: 1" }, "nvidia.com/gpu: 1" },
    { "a small node is opened first", ALONE, { "nvidia.com/gpu: 2", "" }, { GPUS, "" }, "nvidia.com/gpu: 1" },
    { "others keep off", ALONE, { "cpu: 2", "cpu: 1" }, { GPUS, "nvidia.com/gpu: 8" }, "cpu: 1" },
    { "a request of zero is none", ALONE, { "cpu: 2", "" }, { GPUS, "" }, "nvidia.com/gpu: 0" },
    { "an offer of zero is none", ALONE, { "cpu: 2, nvidia.com/gpu: 0", "" }, { GPUS, "" }, "cpu: 1" },
    { "they keep off slices too", ALONE, { "cpu: 2", "" }, { "cpu: 8, nvidia.com/mig-1g.5gb: 7", "" }, "cpu: 1" },
    { "they overflow to busy GPUs", ALONE, { GPUS, "nvidia.com/gpu: 1" }, { GPUS, "" }, "cpu: 1" },
    { "a GPU pod avoids nothing",
      ALONE,
      { GPUS ", nvidia.com/mig-1g.5gb: 7", "nvidia.com/gpu: 1" },
      { GPUS, "" },
      "nvidia.com/gpu: 1" },
    { "what is not scarce is not avoided",
      ALONE ", " ARGS(GPU "}, {name: cpu, type: LeastAllocated}"),
      { GPUS, "" },
      { "cpu: 2", "" },
      "cpu: 1" },
    { "the heavier GPU wins",
      ALONE ", " ARGS(GPU ", weight: 3}, {name: cpu, type: LeastAllocated}"),
      { GPUS, "cpu: 4, nvidia.com/gpu: 4" },
      { GPUS, "" },
      "cpu: 1, nvidia.com/gpu: 1" },
    { "the heavier CPU wins",
      ALONE ", " ARGS(GPU "}, {name: cpu, type: LeastAllocated, weight: 3}"),
      { GPUS, "" },
      { GPUS, "cpu: 4, nvidia.com/gpu: 4" },
      "cpu: 1, nvidia.com/gpu: 1" },
    { "the first entry that covers a resource counts",
      ALONE ", " ARGS("{name: nvidia.com/gpu, type: LeastAllocated}, {name: nvidia.com/*, type: MostAllocated}"),
      { GPUS, "" },
      { GPUS, "nvidia.com/gpu: 1" },
      "nvidia.com/gpu: 1" },
    { "amounts too large for doubles",
      ALONE,
      { "amd.com/gpu: 4Ei", "amd.com/gpu: 1Ei" },
      { "amd.com/gpu: 4Ei", "" },
      "amd.com/gpu: 1Ei" },
};

/* Under several seeds, so that a tie does not pass. */
static void check_choice(void **state)
{
    const struct choice *row = *state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        cleanup_rig struct rig *rig = rig_configure(row->profile);
        rig->config->scheduler.seed = seed;
        rig->config->scheduler.node_by_node = seed % 2;
        rig_start(rig);
        rig_node(rig, "better", row->better.size, "", "");
        rig_node(rig, "worse", row->worse.size, "", "");
        rig_resident(rig, "a", "better", row->better.taken, "", "");
        rig_resident(rig, "b", "worse", row->worse.taken, "", "");
        struct stored_pod *pod = rig_pod(rig, "p", row->requests, "", "");
        rig_settle(rig);
        assert_on(pod, "better");
    }
}

static const struct mistake {
    const char *name, *resources, *message;
} mistakes[] = {
    { "no entries", "", "resources: want 1 to 64 entries" },
    { "no name", "{type: MostAllocated}", "resources[0]: name is required" },
    { "no type", "{name: cpu}", "resources[0]: type is required" },
    { "a wrong type", "{name: cpu, type: MostAlocated}", "did you mean \"MostAllocated\"?" },
    { "a wrong field", GPU ", scarse: true}", "did you mean \"scarce\"?" },
    { "no weight", GPU ", weight: 0}", "resources[0].weight: " },
    { "no domain", "{name: gpu, type: MostAllocated}", "resources[0].name: want cpu, memory" },
    { "a star within", "{name: '*.com/gpu', type: MostAllocated}", "resources[0].name: * may only end a name" },
    { "scarce CPU", "{name: cpu, type: MostAllocated, scarce: true}", "resources[0].scarce: every node has cpu" },
    { "twice", GPU "}, " GPU "}", "resources[1].name: already covered by the entry on line 3" },
    { "hidden", "{name: nvidia.com/*, type: MostAllocated}, " GPU "}", "resources[1].name: already covered" },
};

static void check_mistake(void **state)
{
    const struct mistake *row = *state;
    cleanup_arena struct arena arena = { 0 };
    const char *text = arena_printf(
        &arena, "apiVersion: kubescheduler.config.k8s.io/v1\nkind: " CONFIG_KIND "\nprofiles: [{" ARGS("%s") "}]",
        row->resources);
    struct error err;
    assert_null(config_load(&(struct config_source){ .text = text }, &err));
    assert_contains(err.message, "config:3: profiles[0].pluginConfig[0].args.resources");
    assert_contains(err.message, row->message);
}

static char *history(uint64_t seed, bool node_by_node, bool avx2)
{
    bool had_avx2 = vector_avx2;
    vector_avx2 &= avx2;
    cleanup_rig struct rig *rig =
        rig_configure(ALONE ", " ARGS("{name: a.test/*, type: MostAllocated, weight: 5, scarce: true}, {name: cpu, "
                                      "type: LeastAllocated, weight: 3}, {name: memory, type: MostAllocated}"));
    rig->config->scheduler.node_by_node = node_by_node;
    rig_start(rig);
    struct world world = world_create(rig, seed, seed % 2 ? 150 : 5);
    for (int i = 0; i < 250; i++, rig_settle(rig))
        world_change(&world);
    vector_avx2 = had_avx2;
    return text_take(&rig->events);
}

static void the_set_form_decides_as_the_plain_one_does(UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        cleanup_free char *plain = history(seed, true, false);
        assert_contains(plain, "Scheduled");
        for (int avx2 = 0; avx2 < 2; avx2++) {
            cleanup_free char *fast = history(seed, false, avx2);
            assert_string_equal(fast, plain);
        }
    }
}

int main(void)
{
    struct CMUnitTest tests[1 + ARRAY_LEN(choices) + ARRAY_LEN(mistakes)] = { cmocka_unit_test(
        the_set_form_decides_as_the_plain_one_does) };
    size_t count = 1;
    for (const struct choice *row = choices; row < choices + ARRAY_LEN(choices); row++)
        tests[count++] = (struct CMUnitTest){ row->name, check_choice, .initial_state = (void *)row };
    for (const struct mistake *row = mistakes; row < mistakes + ARRAY_LEN(mistakes); row++)
        tests[count++] = (struct CMUnitTest){ row->name, check_mistake, .initial_state = (void *)row };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
