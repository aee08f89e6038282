offergate_test(store offergate_store SQLiteCpp PkgConfig::LIBPQ)
