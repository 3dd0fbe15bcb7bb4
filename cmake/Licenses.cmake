# The licence notices of the libraries in Canter's binaries, which THIRD_PARTY.md lists. They are gathered from the
# packages that the build uses, and installed with Canter's own licence.
set(notices ${PROJECT_BINARY_DIR}/licenses)
file(REMOVE_RECURSE ${notices})
file(COPY LICENSE THIRD_PARTY.md DESTINATION ${notices})

# canter_notice(NAME FILE...) takes the first of the files that exists.
function(canter_notice name)
  file(GLOB found ${ARGN})
  if(NOT found)
    message(WARNING "There is no licence notice of ${name} at ${ARGN}. Add it to what you distribute.")
    return()
  endif()
  list(GET found 0 file)
  file(COPY_FILE ${file} ${notices}/${name}.txt)
endfunction()

# Debian and Ubuntu keep it under the package's name; Arch, Fedora and Alpine under the library's.
function(canter_system_notice name package)
  canter_notice(${name} /usr/share/doc/${package}/copyright /usr/share/licenses/${name}*/*)
endfunction()

canter_system_notice(cli11 libcli11-dev)
canter_system_notice(flatbuffers libflatbuffers-dev)
canter_system_notice(fmt libfmt-dev)
canter_system_notice(highway libhwy-dev)
canter_system_notice(nlohmann-json nlohmann-json3-dev)
canter_system_notice(protozero libprotozero-dev)
if(SLEEF_LIBRARY)
  canter_system_notice(sleef libsleef-dev)
  canter_system_notice(xbyak libxbyak-dev)
endif()
get_property(gguf GLOBAL PROPERTY CANTER_GGUF_FOLDER)
if(gguf)
  canter_notice(gguf ${gguf}-*.dist-info/licenses/LICENSE ${gguf}-*.dist-info/LICENSE)
endif()
if(TARGET canter_gloo)
  canter_system_notice(gloo libgloo-dev)
endif()
if(TARGET canter_python)
  canter_notice(nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE ${NB_DIR}/LICENSE)
  # Its notice is the first comment of each header.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header LIMIT 4096)
  string(REGEX REPLACE "\\*/.*" "*/\n" notice "${header}")
  file(WRITE ${notices}/robin-map.txt "${notice}")
endif()

install(DIRECTORY ${notices} TYPE DOC)
install(DIRECTORY ${notices} DESTINATION canter COMPONENT python EXCLUDE_FROM_ALL)
