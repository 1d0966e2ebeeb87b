cmake_minimum_required(VERSION 3.18...3.31)
project(gr-modrec LANGUAGES NONE)

if(SKBUILD)
    set(MODREC_PYTHON_DIR .)
    set(MODREC_DATA_DIR ${SKBUILD_DATA_DIR})
    set(MODREC_SCRIPTS_DIR ${SKBUILD_SCRIPTS_DIR})
    install(PROGRAMS apps/capture_and_label.py DESTINATION ${MODREC_SCRIPTS_DIR})
else()
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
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

install(DIRECTORY grc/ DESTINATION ${MODREC_DATA_DIR}/share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION ${MODREC_DATA_DIR}/share/gnuradio/examples/modrec FILES_MATCHING PATTERN *.grc)

# An editable install that owned a file under gnuradio/ would shadow GNU Radio itself. It has python/ on its path.
if(NOT SKBUILD_STATE STREQUAL "editable")
    install(FILES python/gnuradio/modrec.py DESTINATION ${MODREC_PYTHON_DIR}/gnuradio)
endif()
