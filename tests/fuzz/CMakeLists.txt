if(NOT OFFERGATE_SANITIZE MATCHES "fuzzer")
  # Never built, but it gives clang-tidy the flags for these files.
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  set_target_properties(fuzz_sources PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(fuzz_sources PRIVATE offergate_mesos offergate_codec)
  return()
endif()

function(offergate_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  list(TRANSFORM ARG_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(${name} ${name}.cc ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_library(json_mutator OBJECT json_mutator.cc)
target_link_libraries(json_mutator PUBLIC offergate_codec)

# The decoders come as single files, because their modules would add minutes of compiling cpp-httplib.
offergate_fuzzer(fuzz_recordio SOURCES net/recordio.cc USES offergate_base)
offergate_fuzzer(fuzz_event SOURCES mesos/decode.cc USES json_mutator)
offergate_fuzzer(fuzz_pool USES json_mutator)
