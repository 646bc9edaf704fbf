# What is installed besides the programs and the client library, and the Debian package:
#   cpack --config build/CPackConfig.cmake -B build

install(DIRECTORY docs/ TYPE DOC)
install(FILES sim/README.md TYPE DOC RENAME amp-sim-reference.md)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY examples/abi examples/github examples/manifests examples/project deploy/traefik
  DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")
install(FILES deploy/nginx.conf deploy/nginx-main.conf deploy/prometheus/alerts.yml
  DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples")

# These belong to the whole system, so only the package has them.
install(FILES deploy/systemd/amp-gateway.service deploy/systemd/amp-gateway-repair.service
  DESTINATION /lib/systemd/system COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/systemd/gateway.toml DESTINATION /etc/amp-gateway
  COMPONENT system EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The amp-gateway project")
set(CPACK_PACKAGE_DESCRIPTION
  "The server amp-gateway, the command ampgw, the simulated controller amp-sim,
the protos and the C++ client library.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, procps")
# For building against the client library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND "${PROJECT_SOURCE_DIR}/deploy/debian/")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
