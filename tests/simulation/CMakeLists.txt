# Not an offergate_test: it needs no GoogleTest, and it needs the optimiser.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(offergate_simulation ${sources})
target_link_libraries(offergate_simulation PRIVATE offergate_scheduler)
target_include_directories(offergate_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(offergate_simulation PRIVATE -O2)
add_test(NAME simulation COMMAND offergate_simulation --seeds 1000)
set_tests_properties(simulation PROPERTIES TIMEOUT 600)
