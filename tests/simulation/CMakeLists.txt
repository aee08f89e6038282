# Not an offergate_test: it needs no GoogleTest, and it needs the optimiser.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(offergate_simulation ${sources})
target_link_libraries(offergate_simulation PRIVATE offergate_scheduler)
target_include_directories(offergate_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(offergate_simulation PRIVATE -O2)
set(seeds 1000)
if(OFFERGATE_SANITIZE)
  # A seed then takes some fifty times as long.
  set(seeds 100)
endif()
add_test(NAME simulation COMMAND offergate_simulation --seeds ${seeds})
set_tests_properties(simulation PROPERTIES TIMEOUT 600)
add_test(NAME simulation_finds_a_write_that_skips_the_epoch COMMAND offergate_simulation --seeds 20 --skip-epoch)
set_tests_properties(simulation_finds_a_write_that_skips_the_epoch PROPERTIES PASS_REGULAR_EXPRESSION "seed [0-9]+ fails")
add_test(NAME simulation_finds_a_look_behind_a_run_that_has_begun COMMAND offergate_simulation --seeds 2000 --look-behind)
set_tests_properties(simulation_finds_a_look_behind_a_run_that_has_begun PROPERTIES
  PASS_REGULAR_EXPRESSION "seed [0-9]+ fails.*whose transaction is gone")
add_test(NAME simulation_finds_a_priority_across_teams COMMAND offergate_simulation --seeds 20 --mix-teams)
set_tests_properties(simulation_finds_a_priority_across_teams PROPERTIES
  PASS_REGULAR_EXPRESSION "seed [0-9]+ fails.*though its team holds less")
add_test(NAME simulation_finds_a_preview_that_names_too_few COMMAND offergate_simulation --seeds 20 --misread-gangs)
set_tests_properties(simulation_finds_a_preview_that_names_too_few PROPERTIES
  PASS_REGULAR_EXPRESSION "seed [0-9]+ fails.*which the preview did not say")
