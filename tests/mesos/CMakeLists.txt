offergate_test(mesos offergate_mesos offergate_codec ${ZOOKEEPER_LIBRARY})
