/* overview.h: many pods at once. Those that are alike form a group, and its oldest pod is explained for all. */
#pragma once
#include <stdio.h>

#include "explain/explanation.h"
#include "explain/selection.h"

struct like_pods {
    VEC(const struct selected_pod *) pods; /* In the order of their arrival. */
    bool is_rejected;                      /* By a kubelet, for one reason. Otherwise they are pending. */
    size_t n_placed;                       /* Those that get a node when every pending pod is scheduled. */
    bool fits;
};

/* Set the first three members, and zero the rest. */
struct overview {
    const struct config *config;
    const struct snapshot *snapshot;
    enum pod_source source;
    VEC(struct like_pods) groups; /* Those with pods left over first, then the largest. */
    size_t n_bound, n_pending, n_rejected;
};

/* It sorts the selection, which must outlive the overview. */
void overview_fill(struct overview *overview, struct selection *selection);
void overview_free(struct overview *overview);

/* Each explanation needs a copy of the cluster, so they are made one at a time, as they are printed. */
void overview_print(struct overview *overview, FILE *out);
void overview_print_json(struct overview *overview, FILE *out);
/* Once it has been printed: whether every pending pod would get a node, and no explanation says otherwise. */
bool overview_fits(const struct overview *overview);
