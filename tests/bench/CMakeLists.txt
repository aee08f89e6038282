# A benchmark, not a test: it needs a trace that is not in the repository, and a quiet machine.
add_executable(offergate_bench_placement cluster.cc fragmentation.cc measures.cc placement_main.cc placers.cc
               trace.cc)
target_link_libraries(offergate_bench_placement PRIVATE offergate_scheduler)
