offergate_test(base offergate_base)
