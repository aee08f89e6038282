find_package(GTest REQUIRED)

# offergate_test(NAME LIBRARY...) builds tests/NAME/*_test.cc, with the folder's other sources, as NAME_test.
function(offergate_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/[a-z_]*main\\.cc$")
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE OFFERGATE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  # Optimising assertions would triple the build time and gain nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  # `./dev bench` builds the benchmarks by name.
  if(folder MATCHES "/bench$")
    add_subdirectory(${folder} EXCLUDE_FROM_ALL)
  else()
    add_subdirectory(${folder})
  endif()
endforeach()
