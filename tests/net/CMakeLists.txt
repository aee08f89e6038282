offergate_test(net offergate_net)
target_include_directories(net_test PRIVATE ${PROJECT_SOURCE_DIR}/src/net)
