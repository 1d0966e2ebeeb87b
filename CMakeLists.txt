cmake_minimum_required(VERSION 3.18)
project(gr-modrec LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# The kernels never link GNU Radio, so they import whichever pybind11 it was built with.
pybind11_add_module(_kernels lib/bindings.cc lib/burst_tracker.cc lib/staircase.cc)
target_include_directories(_kernels PRIVATE include)
target_compile_features(_kernels PRIVATE cxx_std_17)

if(SKBUILD)
    set(MODREC_PYTHON_DIR .)
    set(MODREC_DATA_DIR ${SKBUILD_DATA_DIR})
    set(MODREC_SCRIPTS_DIR ${SKBUILD_SCRIPTS_DIR})
else()
    set(MODREC_PYTHON_DIR ${Python_SITEARCH} CACHE PATH "Where the Python packages go")
    set(MODREC_DATA_DIR .)
    set(MODREC_SCRIPTS_DIR bin)
    install(DIRECTORY python/modrec DESTINATION ${MODREC_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
endif()

install(TARGETS _kernels DESTINATION ${MODREC_PYTHON_DIR}/modrec)
install(PROGRAMS apps/capture_and_label.py DESTINATION ${MODREC_SCRIPTS_DIR})
install(DIRECTORY grc/ DESTINATION ${MODREC_DATA_DIR}/share/gnuradio/grc/blocks)

# An editable install that owned a file under gnuradio/ would shadow GNU Radio itself. It has python/ on its path.
if(NOT SKBUILD_STATE STREQUAL "editable")
    install(FILES python/gnuradio/modrec.py DESTINATION ${MODREC_PYTHON_DIR}/gnuradio)
endif()
