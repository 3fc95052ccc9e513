# One library per folder. A folder sees only the headers of the folders that it may use,
# because each is reachable only through a link of its own in the build tree.
set(strict -Wconversion -Wno-sign-conversion)

function(berth_expose target path)
  set(headers ${PROJECT_BINARY_DIR}/layers/${target})
  get_filename_component(parent ${headers}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${path} ${headers}/${path} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${headers})
endfunction()

function(berth_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/cli/main\\.c$")
  string(REPLACE / _ target berth_${folder})
  add_library(${target} STATIC ${sources})
  berth_expose(${target} ${folder})
  target_link_libraries(${target} PUBLIC ${ARGN})
  target_compile_options(${target} PRIVATE ${strict})
endfunction()

# The same for each folder of plugins, and for the plugins that are one file. None of them sees another.
function(berth_plugin_layers)
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plugins plugins/*)
  set(single_files ${entries})
  list(FILTER entries EXCLUDE REGEX "\\.")
  list(FILTER single_files INCLUDE REGEX "\\.c$")
  list(REMOVE_ITEM single_files registry.c)
  list(TRANSFORM single_files PREPEND plugins/)
  add_library(berth_small_plugins STATIC ${single_files})
  target_link_libraries(berth_small_plugins PUBLIC ${ARGN})
  target_compile_options(berth_small_plugins PRIVATE ${strict})
  foreach(entry ${entries})
    berth_layer(plugins/${entry} ${ARGN})
  endforeach()
  list(TRANSFORM entries PREPEND berth_plugins_)
  add_library(berth_plugins STATIC plugins/registry.c)
  berth_expose(berth_plugins plugins/registry.h)
  target_link_libraries(berth_plugins PUBLIC berth_small_plugins ${entries})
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
berth_layer(cache berth_cel)
berth_layer(queue berth_api)
berth_layer(framework berth_cache berth_queue)
berth_layer(planner berth_framework)
berth_layer(moves berth_framework)
berth_plugin_layers(berth_moves berth_planner berth_cel)
berth_layer(config berth_plugins)
berth_layer(client berth_api PkgConfig::CURL PkgConfig::EVENT PkgConfig::OPENSSL)
berth_layer(daemon berth_config berth_client)
berth_layer(sandbox berth_config)
berth_layer(snapshot berth_sandbox berth_client)
berth_layer(explain berth_snapshot)
berth_layer(simulate berth_snapshot)
berth_layer(queue_report berth_snapshot)
berth_layer(shrink berth_moves berth_simulate)
berth_layer(cli berth_shrink berth_daemon berth_explain berth_queue_report berth_simulate)
# Code that is never hot still counts toward resident memory.
foreach(name config explain queue_report shrink simulate cli plugins_consolidation plugins_extenders plugins_status)
  target_compile_options(berth_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
# And -O3 repays its size only where there are loops over nodes to vectorise.
foreach(name api cel client daemon document moves planner queue sandbox snapshot plugins_admission plugins_devices
        plugins_gangs plugins_preemption plugins_volumes plugins_yield)
  target_compile_options(berth_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()
set_source_files_properties(base/version.c PROPERTIES COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth cli/main.c)
target_link_libraries(berth PRIVATE berth_cli)
target_link_options(berth PRIVATE LINKER:--export-dynamic-symbol=_gnutls_global_init_skip) # See main.c.
set_target_properties(berth PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
