offergate_test(spec offergate_codec)
