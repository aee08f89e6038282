find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)

# Debian's cpp-httplib 0.11 bounds neither bodies nor headers, so the header comes from elsewhere.
set(OFFERGATE_HTTPLIB_DIR "" CACHE PATH "A folder with httplib.h 0.43.2 or newer; fetched when empty")
set(httplib_version 0.43.2)
set(httplib_sha256 659313d571e952d63ad57a406868df7321fe0668593c43fc601427391a82bd78)

function(offergate_fetch_httplib prefix)
  set(header ${prefix}/include/httplib.h)
  find_program(MICROMAMBA micromamba)
  if(NOT EXISTS ${header} AND MICROMAMBA)
    execute_process(COMMAND ${MICROMAMBA} create -y -q -p ${prefix} -c conda-forge --no-deps cpp-httplib=${httplib_version})
  endif()
  if(NOT EXISTS ${header})
    file(DOWNLOAD https://raw.githubusercontent.com/yhirose/cpp-httplib/v${httplib_version}/httplib.h ${header}
         TLS_VERIFY ON TIMEOUT 120 STATUS ignored)
  endif()
  file(SHA256 ${header} found)
  if(NOT found STREQUAL httplib_sha256)
    file(REMOVE_RECURSE ${prefix})
    message(FATAL_ERROR "Could not fetch cpp-httplib ${httplib_version}. "
                        "Put httplib.h in a folder and name it with -DOFFERGATE_HTTPLIB_DIR=FOLDER.")
  endif()
endfunction()

if(OFFERGATE_HTTPLIB_DIR)
  set(httplib_dir ${OFFERGATE_HTTPLIB_DIR})
else()
  offergate_fetch_httplib(${PROJECT_BINARY_DIR}/httplib)
  set(httplib_dir ${PROJECT_BINARY_DIR}/httplib/include)
endif()
file(STRINGS ${httplib_dir}/httplib.h version_line REGEX "#define CPPHTTPLIB_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" found_version "${version_line}")
if(NOT found_version OR found_version VERSION_LESS httplib_version)
  message(FATAL_ERROR "${httplib_dir}/httplib.h is older than ${httplib_version}.")
endif()

add_library(offergate_httplib INTERFACE)
target_include_directories(offergate_httplib SYSTEM INTERFACE ${httplib_dir})
# Mesos never answers "Expect: 100-continue", and the default backlog of 5 stalls a burst of clients.
# One header, such as a sign-in proxy's cookie, may take all the room that a request's head has.
target_compile_definitions(offergate_httplib INTERFACE
  CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_LISTEN_BACKLOG=512 CPPHTTPLIB_EXPECT_100_THRESHOLD=0
  CPPHTTPLIB_HEADER_MAX_LENGTH=65536 CPPHTTPLIB_MAX_LINE_LENGTH=65536)
target_link_libraries(offergate_httplib INTERFACE OpenSSL::SSL OpenSSL::Crypto Threads::Threads)
