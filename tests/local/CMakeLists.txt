add_executable(local_test_supervisor supervisor_main.cc)
target_link_libraries(local_test_supervisor PRIVATE offergate_local)

offergate_test(local offergate_local offergate_codec)
add_dependencies(local_test local_test_supervisor)
# The logic is tested beneath the server too, where a test can set the time.
target_include_directories(local_test PRIVATE ${PROJECT_SOURCE_DIR}/src/local)
target_compile_definitions(local_test PRIVATE OFFERGATE_TEST_SUPERVISOR="$<TARGET_FILE:local_test_supervisor>")
