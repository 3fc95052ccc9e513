#include "base/version.h"

const char *const berth_version = BERTH_VERSION;
const char *const berth_user_agent = "berth/" BERTH_VERSION;
