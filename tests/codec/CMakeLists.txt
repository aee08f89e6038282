offergate_test(codec offergate_codec)
