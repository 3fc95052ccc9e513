# One library per folder. A folder sees only the headers of the folders that it may use,
# because each is reachable only through a link of its own in the build tree.
function(berth_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
  set(headers ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${headers}/${name} SYMBOLIC)
  add_library(berth_${name} STATIC ${sources})
  target_include_directories(berth_${name} PUBLIC ${headers})
  target_link_libraries(berth_${name} PUBLIC ${ARGN})
  target_compile_options(berth_${name} PRIVATE -Wconversion -Wno-sign-conversion)
endfunction()

find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/kubernetes.pb-c.c ${generated}/kubernetes.pb-c.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
  COMMAND ${PROTOC_C} --c_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR}/api kubernetes.proto
  DEPENDS api/kubernetes.proto)
add_library(berth_schema STATIC ${generated}/kubernetes.pb-c.c)
target_include_directories(berth_schema SYSTEM PUBLIC ${generated})
target_link_libraries(berth_schema PUBLIC PkgConfig::PROTOBUF)
target_compile_options(berth_schema PRIVATE -w)

berth_layer(base m ${UNISTRING} PkgConfig::JSON)
berth_layer(document berth_base PkgConfig::YAJL PkgConfig::YAML)
berth_layer(api berth_document berth_schema)
berth_layer(cel berth_api PkgConfig::PCRE2)
berth_layer(cache berth_api)
berth_layer(queue berth_api)
berth_layer(framework berth_cache berth_queue)
berth_layer(plugins berth_framework berth_cel)
berth_layer(config berth_plugins)
berth_layer(client berth_api PkgConfig::CURL PkgConfig::EVENT PkgConfig::OPENSSL)
berth_layer(daemon berth_config berth_client)
berth_layer(sandbox berth_config)
berth_layer(snapshot berth_sandbox berth_client)
berth_layer(explain berth_snapshot)
berth_layer(simulate berth_snapshot)
berth_layer(cli berth_daemon berth_explain berth_simulate)
# Code that is never hot still counts toward resident memory.
foreach(name config explain simulate cli)
  target_compile_options(berth_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
target_compile_options(berth_cel PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_definitions(berth_base PUBLIC BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth cli/main.c)
target_link_libraries(berth PRIVATE berth_cli)
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
