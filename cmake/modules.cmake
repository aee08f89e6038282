# offergate_module(NAME USES ... HIDES ...) builds src/NAME as a library.
# A module sees only its own headers and those of what it USES, so a forbidden #include fails to compile.
function(offergate_module name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES;HIDES")
  set(visible ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${visible}/offergate)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/offergate/${name} ${visible}/offergate/${name} SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(offergate_${name} STATIC ${sources})
  target_include_directories(offergate_${name} PUBLIC ${visible})
  target_link_libraries(offergate_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_HIDES})
endfunction()
