# The Flink driver's jar. It is optional, so that the gateway builds without Java.
set(OFFERGATE_FLINK_HOME "" CACHE PATH "The Flink 1.20 or 2.2 to compile the driver against; the default is FLINK_HOME")
if(NOT OFFERGATE_FLINK_HOME)
  set_property(CACHE OFFERGATE_FLINK_HOME PROPERTY VALUE "$ENV{FLINK_HOME}")
endif()

find_package(Java 11 QUIET COMPONENTS Development)
file(GLOB flink_dist "${OFFERGATE_FLINK_HOME}/lib/flink-dist*.jar")
if(NOT Java_FOUND OR NOT flink_dist)
  message(STATUS "Not building offergate-flink.jar: it needs a JDK, and FLINK_HOME or OFFERGATE_FLINK_HOME")
  return()
endif()

set(driver_root ${CMAKE_CURRENT_LIST_DIR}/../src/flink-driver)
set(driver_jar ${PROJECT_BINARY_DIR}/offergate-flink.jar)
set(driver_classes ${PROJECT_BINARY_DIR}/flink-driver-classes)
list(GET flink_dist 0 flink_dist)
file(GLOB_RECURSE driver_sources CONFIGURE_DEPENDS ${driver_root}/*.java)
file(GLOB driver_services CONFIGURE_DEPENDS ${driver_root}/META-INF/services/*)
add_custom_command(OUTPUT ${driver_jar} DEPENDS ${driver_sources} ${driver_services} ${flink_dist} VERBATIM COMMAND_EXPAND_LISTS
  COMMENT "Building offergate-flink.jar"
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${driver_classes}
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 11 -encoding UTF-8 -proc:none -Xlint:all $<$<BOOL:${OFFERGATE_WERROR}>:-Werror>
          -cp ${flink_dist} -d ${driver_classes} ${driver_sources}
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${driver_jar} -C ${driver_classes} . -C ${driver_root} META-INF/services)
add_custom_target(flink_driver ALL DEPENDS ${driver_jar})
install(FILES ${driver_jar} DESTINATION share/offergate)
