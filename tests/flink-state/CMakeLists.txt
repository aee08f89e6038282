# JUnit tests of the driver's classes that choose, record and delete state.
find_file(OFFERGATE_JUNIT junit4.jar PATHS /usr/share/java)
find_file(OFFERGATE_HAMCREST hamcrest.jar PATHS /usr/share/java)
if(NOT TARGET flink_driver OR NOT OFFERGATE_JUNIT OR NOT OFFERGATE_HAMCREST)
  add_test(NAME flink_state COMMAND ${CMAKE_COMMAND} -E echo "Skipped: it needs the Flink driver and junit4")
  set_tests_properties(flink_state PROPERTIES SKIP_REGULAR_EXPRESSION "^Skipped")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.java)
file(GLOB_RECURSE suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *Test.java)
list(TRANSFORM suites REPLACE "\\.java$" "")
list(TRANSFORM suites REPLACE "/" ".")
set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(stamp ${CMAKE_CURRENT_BINARY_DIR}/classes.stamp)
set(libraries ${driver_jar}:${flink_dist}:${OFFERGATE_JUNIT}:${OFFERGATE_HAMCREST})
add_custom_command(OUTPUT ${stamp} DEPENDS ${sources} flink_driver ${driver_jar} VERBATIM COMMAND_EXPAND_LISTS
  COMMENT "Building the tests of the driver's state"
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 11 -encoding UTF-8 -proc:none -Xlint:all,-path
          $<$<BOOL:${OFFERGATE_WERROR}>:-Werror> -cp ${libraries} -d ${classes} ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch ${stamp})
add_custom_target(flink_state_test ALL DEPENDS ${stamp})

# This folder is on the class path for the file in META-INF that registers the object store.
add_test(NAME flink_state COMMAND ${Java_JAVA_EXECUTABLE} -XX:TieredStopAtLevel=1
  -cp ${classes}:${CMAKE_CURRENT_SOURCE_DIR}:${libraries} org.junit.runner.JUnitCore ${suites})
set_tests_properties(flink_state PROPERTIES TIMEOUT 600 ENVIRONMENT LC_ALL=C.UTF-8)
