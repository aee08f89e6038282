cmake_minimum_required(VERSION 3.25)
project(offergate VERSION 0.1.0 DESCRIPTION "A resource-manager gateway for Apache Mesos" LANGUAGES CXX)

option(OFFERGATE_TESTS "Build the tests and benchmarks" OFF)
option(OFFERGATE_WERROR "Treat warnings as errors" OFF)
set(OFFERGATE_OPTIMISE 2 CACHE STRING "The level for -O in a release build")
set(OFFERGATE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address, undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O${OFFERGATE_OPTIMISE} -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${OFFERGATE_WERROR})

# Structs are filled by name, and the members left out take their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 reports both inside std::string and std::optional, where there is no fault.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_UNITY_BUILD)
  # One file for each target, so that two names that clash do so in every such build.
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # g++ takes every source for a header then.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(OFFERGATE_SANITIZE)
  add_compile_options(-fsanitize=${OFFERGATE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OFFERGATE_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)
include(cmake/scripts.cmake)

offergate_module(base USES fmt::fmt)
offergate_module(resources USES offergate_base)
offergate_module(spec USES offergate_resources)
offergate_scripts(offergate_spec src/spec/scripts)
offergate_module(placement USES offergate_resources HIDES PkgConfig::RE2)
offergate_module(model USES offergate_spec)
offergate_module(scheduler USES offergate_model offergate_placement)
offergate_module(codec USES offergate_spec nlohmann_json::nlohmann_json HIDES yaml-cpp)
offergate_module(net USES offergate_base HIDES offergate_httplib)
offergate_module(mesos USES offergate_model offergate_net HIDES offergate_codec ${ZOOKEEPER_LIBRARY})
offergate_module(logs USES offergate_mesos)
offergate_module(store USES offergate_model HIDES offergate_codec SQLiteCpp PkgConfig::LIBPQ)
offergate_module(local USES offergate_net HIDES offergate_codec spdlog::spdlog)
offergate_module(http USES offergate_scheduler offergate_logs offergate_codec offergate_net HIDES spdlog::spdlog)
offergate_module(client USES offergate_base HIDES offergate_codec offergate_net)
offergate_scripts(offergate_client src/client/scripts)
offergate_module(app USES offergate_http offergate_mesos offergate_local offergate_store spdlog::spdlog HIDES yaml-cpp)
target_compile_definitions(offergate_app PUBLIC OFFERGATE_VERSION="${PROJECT_VERSION}")

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} web/*.html web/*.js web/*.css web/*.svg api/openapi.yaml
  src/app/flink_keys.txt)
list(JOIN embedded "," embedded_list)
add_custom_command(OUTPUT embedded.cc DEPENDS ${embedded} cmake/embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list} -DOUTPUT=embedded.cc
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(offergate_app PRIVATE ${PROJECT_BINARY_DIR}/embedded.cc)
set_source_files_properties(${PROJECT_BINARY_DIR}/embedded.cc PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

add_executable(offergate src/app/main.cc)
if(NOT OFFERGATE_SANITIZE)
  # glibc's allocator keeps what a large request freed, once for each thread that served one.
  set(allocator PkgConfig::JEMALLOC)
endif()
target_link_libraries(offergate PRIVATE offergate_app offergate_client CLI11::CLI11 ${allocator})

include(cmake/flink_driver.cmake)
include(cmake/package.cmake)

if(OFFERGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
