offergate_test(mesos offergate_mesos offergate_codec ${ZOOKEEPER_LIBRARY})
# The capacity reader is tested beneath the link too, where a test can count its requests.
target_include_directories(mesos_test PRIVATE ${PROJECT_SOURCE_DIR}/src/mesos)
