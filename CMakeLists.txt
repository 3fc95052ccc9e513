cmake_minimum_required(VERSION 3.18)
project(berth VERSION 0.1.0 DESCRIPTION "A secondary scheduler for Kubernetes" LANGUAGES C)

option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_TESTS "Build the unit tests (needs cmocka)" ${BERTH_SANITIZE})
option(BERTH_WERROR "Treat warnings as errors" ${BERTH_SANITIZE})

if(NOT CMAKE_BUILD_TYPE AND NOT BERTH_SANITIZE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O3 -g") # Assertions stay on: a crash is safer than a wrong Binding.
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Scores must round as Go's do, so no fused multiply-add. Without traps, the score loops vectorise.
add_compile_options(-ffp-contract=off -fno-trapping-math -fno-math-errno -fstack-protector-strong)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef)
if(BERTH_WERROR)
  add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
  add_compile_options(-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.80)
pkg_check_modules(EVENT REQUIRED IMPORTED_TARGET libevent libevent_openssl)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET json-c)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

add_subdirectory(src)
if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
