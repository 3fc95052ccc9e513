/* version.h: the version in CMakeLists.txt. Only version.c is compiled with it, so a new one rebuilds one file. */
#pragma once

extern const char *const berth_version;    /* Such as "1.2.3". */
extern const char *const berth_user_agent; /* Such as "berth/1.2.3". */
