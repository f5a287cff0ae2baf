# TensorFlow Lite's C library and Python module. Each source is a folder beside this one.

cmake_minimum_required(VERSION 3.28)
project(tfwheels-lite C CXX ASM)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH sources)
cmake_path(GET sources PARENT_PATH workspace)
cmake_path(GET CMAKE_TOOLCHAIN_FILE PARENT_PATH toolchain)

# Whatever upstream would download is one of the recipe's repositories, under the same name.
set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")
file(GLOB repositories RELATIVE ${sources} ${sources}/*)
foreach(repository ${repositories})
  string(TOUPPER ${repository} name)
  set(FETCHCONTENT_SOURCE_DIR_${name} ${sources}/${repository} CACHE PATH "")
  set(${name}_SOURCE_DIR ${sources}/${repository} CACHE PATH "")
endforeach()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SKIP_RPATH ON)
set(CCACHE_BINARY OFF CACHE FILEPATH "")  # Or XNNPACK takes any that the machine has.

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-w -ffile-prefix-map=${workspace}/= -ffile-prefix-map=${toolchain}/=)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-msse4.2)  # As in upstream's Bazel build.
endif()

# Each library is linked twice: with its symbols, for a profiler, and without them, to be shipped.
string(REPLACE <TARGET> <TARGET>.unstripped unstripped "${CMAKE_CXX_CREATE_SHARED_LIBRARY}")
set(CMAKE_CXX_CREATE_SHARED_LIBRARY "${unstripped}" "${CMAKE_CXX_CREATE_SHARED_LIBRARY} -s")

add_subdirectory(${sources}/tensorflow/tensorflow/lite/c lite EXCLUDE_FROM_ALL)

target_compile_options(tensorflow-lite PRIVATE -fno-exceptions)
target_link_options(tensorflowlite_c PRIVATE -Wl,-z,defs
  "-Wl,--undefined-glob=TfLite*"  # All of the C API, and not only what the library itself calls.
)

# A dense layer's short loop is up to 9% slower on Zen 5 if it happens to cross a cache line.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND TARGET xnnpack-microkernels-prod)
  target_compile_options(xnnpack-microkernels-prod PRIVATE -falign-loops=64)
endif()

# Upstream compiles all of FlatBuffers and gemmlowp, and links this one file.
set_target_properties(flatbuffers PROPERTIES SOURCES src/util.cpp)
set_target_properties(gemmlowp PROPERTIES INTERFACE_LINK_LIBRARIES "")

# Of Abseil, it would compile much that nothing links.
foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
  get_target_property(libraries tensorflow-lite ${property})
  list(FILTER libraries EXCLUDE REGEX "^absl::(flags|hash|status|synchronization|variant)$")
  set_target_properties(tensorflow-lite PROPERTIES ${property} "${libraries};absl::str_format")
endforeach()

# Most files take far longer to read these headers than to compile. They are read once, except for
# the files that set macros before they read them.
set(internal ${sources}/tensorflow/tensorflow/lite/kernels/internal)
target_precompile_headers(tensorflow-lite PRIVATE ${internal}/optimized/optimized_ops.h)
get_target_property(particular tensorflow-lite SOURCES)
list(FILTER particular INCLUDE REGEX "/lite/kernels/(internal/|conv\\.cc|[^/]*eigen)")
set_source_files_properties(${particular}
  TARGET_DIRECTORY tensorflow-lite PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# Only the module sees Python's headers, so another Python compiles nothing else.
set(module _pywrap_tensorflow_interpreter_wrapper)
target_include_directories(${module} PRIVATE
  ${workspace}/headers/python/include
  ${workspace}/headers/pypi_numpy/include
  ${sources}/pybind11/include
)
target_compile_definitions(${module} PRIVATE @NUMPY_TARGET@)
if(NOT TFLITE_ENABLE_XNNPACK)
  target_compile_definitions(${module} PRIVATE TFLITE_WITHOUT_XNNPACK)
endif()

# A library of custom operators calls the resolver and the helpers of kernel_util.h. The module's
# own calls stay direct.
file(CONFIGURE OUTPUT module.lds CONTENT [[{
  global: PyInit_*; TfLite*; extern "C++" { tflite::[A-Z]*; tflite::tensor_utils::*; };
  local: *;
};]])
target_link_options(${module} PRIVATE
  -Wl,-Bsymbolic -Wl,--version-script,${CMAKE_BINARY_DIR}/module.lds)

set(schema ${sources}/tensorflow/tensorflow/compiler/mlir/lite/schema/schema.fbs)
# Without -o, flatc also writes /__init__.py.
add_custom_command(OUTPUT schema_generated.py DEPENDS ${schema}
  COMMAND ${TFLITE_HOST_TOOLS_DIR}/bin/flatc -o ${CMAKE_BINARY_DIR}
    --python --gen-object-api --gen-onefile ${schema})
add_custom_target(python-schema DEPENDS schema_generated.py)
