offergate_test(net offergate_net)
