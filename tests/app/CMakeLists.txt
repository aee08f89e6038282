offergate_test(app offergate_app)
target_include_directories(app_test PRIVATE ${PROJECT_SOURCE_DIR}/src/app)
