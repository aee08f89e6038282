# Benchmarks, not tests: they need a trace that is not in the repository, and a quiet machine.
add_library(bench_support STATIC cluster.cc trace.cc)
target_link_libraries(bench_support PUBLIC offergate_scheduler)
add_executable(offergate_bench_placement fragmentation.cc measures.cc placement_main.cc placers.cc)
add_executable(offergate_bench_teams bursts.cc claim_speed.cc core_referee.cc quota_referees.cc teams_main.cc)
target_link_libraries(offergate_bench_placement PRIVATE bench_support)
# With the gateway's allocator, since it times the core's rounds.
target_link_libraries(offergate_bench_teams PRIVATE bench_support ${allocator})
