# Not an offergate_test: it needs no GoogleTest, and it needs the optimiser.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(offergate_simulation ${sources})
target_link_libraries(offergate_simulation PRIVATE offergate_scheduler)
target_include_directories(offergate_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(offergate_simulation PRIVATE -O2)
# Under a sanitizer, a seed takes some fifty times as long.
add_test(NAME simulation COMMAND offergate_simulation --seeds $<IF:$<BOOL:${OFFERGATE_SANITIZE}>,100,1000>)
set_tests_properties(simulation PROPERTIES TIMEOUT 600)
add_test(NAME simulation_finds_a_write_that_skips_the_epoch COMMAND offergate_simulation --seeds 20 --skip-epoch)
set_tests_properties(simulation_finds_a_write_that_skips_the_epoch PROPERTIES PASS_REGULAR_EXPRESSION "seed [0-9]+ fails")
