install(TARGETS offergate RUNTIME DESTINATION bin)
install(DIRECTORY config/ DESTINATION share/offergate/config PATTERN demo.sh EXCLUDE)
install(FILES api/openapi.yaml DESTINATION share/offergate)
install(FILES src/client/scripts/completion.sh DESTINATION share/bash-completion/completions RENAME offergate)
install(FILES README.md DESTINATION share/doc/offergate)
install(DIRECTORY docs DESTINATION share/doc/offergate)

# Only the .deb writes outside its prefix.
install(FILES config/offergate.service DESTINATION /lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)
install(FILES config/offergate.yaml DESTINATION /etc/offergate COMPONENT service EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};offergate;Unspecified;/" "${PROJECT_BINARY_DIR};offergate;service;/")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The offergate project")
set(CPACK_PACKAGE_DESCRIPTION "Launches Flink TaskManagers and other workers on Mesos through a REST API,
with GPU-aware placement and a dashboard.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "default-jre-headless, unzip")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/prerm ${CMAKE_CURRENT_LIST_DIR}/debian/conffiles)
include(CPack)
