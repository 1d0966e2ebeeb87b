cmake_minimum_required(VERSION 3.18...3.31)
project(gr-modrec LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
    COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
    OUTPUT_VARIABLE pybind11_from_pip OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_from_pip})

# The kernels never link GNU Radio, so they import whichever pybind11 it was built with.
pybind11_add_module(_kernels lib/bindings.cc lib/burst_tracker.cc lib/staircase.cc)
target_include_directories(_kernels PRIVATE include)
target_compile_features(_kernels PRIVATE cxx_std_17)

if(SKBUILD)
    set(MODREC_PYTHON_DIR .)
    set(MODREC_DATA_DIR ${SKBUILD_DATA_DIR})
    set(MODREC_SCRIPTS_DIR ${SKBUILD_SCRIPTS_DIR})
    install(PROGRAMS apps/capture_and_label.py DESTINATION ${MODREC_SCRIPTS_DIR})
else()
    # Python's own folder if that lies under the prefix, as it does for /usr/local or an environment.
    execute_process(
        COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_path('platlib'))"
        OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(FIND "${packages}" "${CMAKE_INSTALL_PREFIX}/" place)
    if(NOT place EQUAL 0)
        set(packages lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
    endif()
    if(NOT MODREC_PYTHON_DIR)
        set(MODREC_PYTHON_DIR ${packages})
    endif()
    set(MODREC_DATA_DIR .)
    configure_file(apps/modrec.in modrec @ONLY)
    install(PROGRAMS ${CMAKE_BINARY_DIR}/modrec apps/capture_and_label.py DESTINATION bin)
    install(DIRECTORY python/modrec DESTINATION ${MODREC_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
endif()

install(TARGETS _kernels DESTINATION ${MODREC_PYTHON_DIR}/modrec)
install(DIRECTORY grc/ DESTINATION ${MODREC_DATA_DIR}/share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${MODREC_DATA_DIR}/share/gnuradio/examples/modrec FILES_MATCHING PATTERN *.grc)

# An editable install that owned a file under gnuradio/ would shadow GNU Radio itself. It has python/ on its path.
if(NOT SKBUILD_STATE STREQUAL "editable")
    install(FILES python/gnuradio/modrec.py DESTINATION ${MODREC_PYTHON_DIR}/gnuradio)
endif()
