if(NOT TARGET tensorflowlite_c::tensorflowlite_c)
  get_filename_component(tensorflowlite_c_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(tensorflowlite_c::tensorflowlite_c SHARED IMPORTED)
  set_target_properties(tensorflowlite_c::tensorflowlite_c PROPERTIES
    IMPORTED_LOCATION "${tensorflowlite_c_PREFIX}/lib/libtensorflowlite_c.so"
    IMPORTED_SONAME libtensorflowlite_c.so
    INTERFACE_INCLUDE_DIRECTORIES "${tensorflowlite_c_PREFIX}/include")
endif()
